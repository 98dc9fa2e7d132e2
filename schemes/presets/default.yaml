name: default
description: The scheme that we recommend; for now concordmark-low, with its recommended multiplier.
unit: token
context: {type: ladder, unit: {type: lexical, max_members: 8}, max_width: 4, threshold: 4, floor: 200}
score: [prelude, {type: channels, count: 6}]
transform: gumbel-race
detector: excess
multiplier: 1.3  # English text and code need 1.1; French and Chinese need this.
