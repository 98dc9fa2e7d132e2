name: concordmark-high
description: ConcordMark with a model at detection, which runs each race again.
unit: token
context: {type: ladder, unit: {type: lexical, max_members: 8}, max_width: 4, threshold: 4, floor: 200}
score: [prelude, {type: channels, count: 6}]
transform: gumbel-race
detector: {type: position-evidence, weighted: true}
multiplier: 1.02
