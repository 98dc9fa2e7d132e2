name: mcmark
description: MCMark, which favours one of 20 keyed parts of the vocabulary.
baseline: mcmark
context: {type: fixed, width: 2}
parts: 20
