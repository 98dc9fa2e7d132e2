name: dipmark
description: DiPMark, which moves mass towards the end of a keyed order of the tokens.
baseline: dipmark
context: {type: fixed, width: 5}
a: 0.45
