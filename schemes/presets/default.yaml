name: default
description: The scheme that we recommend. For now it is concordmark-low, with the multiplier that verification recommends.
unit: token
context: {type: ladder, unit: {type: lexical, max_members: 8}, max_width: 4, threshold: 4, floor: 200}
score: [prelude, {type: channels, count: 6}]
transform: gumbel-race
detector: excess
multiplier: 1
