name: textseal-high
description: TextSeal, with positions weighted by the model's entropy.
baseline: textseal
context: {type: fixed, width: 3}
switch: 0.1
entropy_weights: true
