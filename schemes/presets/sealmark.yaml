name: sealmark
description: SealMark; each content word favours one of 13 channels, and seals show whether the wording was changed. It needs no model at detection.
unit: token
context: {type: rare-suffix, span: 3, max_width: 3}
score: {type: ranked-channels, count: 13}
transform: sealed-race
detector: word-tiers
multiplier: 1.15  # French needs that much, and other prose and code 1.05.
