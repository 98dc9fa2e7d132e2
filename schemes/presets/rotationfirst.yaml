name: rotationfirst
description: RotationFirst; a private rotation for each reply keeps the model's diversity.
unit: lexical
context: {type: global-first-use, width: 1}
score: [{type: spherical, shape: rotation}]
transform: residual-race
detector: predictive-gamma
