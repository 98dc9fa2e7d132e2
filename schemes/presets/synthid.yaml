name: synthid
description: SynthID-Text's tournament of 30 layers, with the weighted-mean detector.
baseline: synthid
context: {type: fixed, width: 3}
layers: 30
