name: concordmark-low
description: ConcordMark without a model at detection; a ladder of lexical contexts over six channels.
unit: token
context: {type: ladder, unit: {type: lexical, max_members: 8}, max_width: 4, threshold: 4, floor: 200}
score: [prelude, {type: channels, count: 6}]
transform: gumbel-race
detector: excess
