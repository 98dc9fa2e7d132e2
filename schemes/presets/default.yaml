name: default
description: The scheme that we recommend; it is sealmark.
unit: token
context: {type: rare-suffix, span: 3, max_width: 3}
score: {type: ranked-channels, count: 13}
transform: sealed-race
detector: word-tiers
multiplier: 1.15  # French needs that much, and other prose and code 1.05.
