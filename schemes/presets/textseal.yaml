name: textseal
description: A Gumbel race that switches to a second key for a tenth of the tokens.
baseline: textseal
context: {type: fixed, width: 3}
switch: 0.1
