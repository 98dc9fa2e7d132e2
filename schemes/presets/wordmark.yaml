name: wordmark
description: WordMark; each content word carries its own score, in one of 32 channels. It needs no model at detection.
unit: token
context: {type: rare-suffix, span: 6, max_width: 3}
score: [{type: prelude, nats: 3}, {type: channels, count: 32}, bands]
transform: residual-race
detector: word-levels
multiplier: 1.2  # Prose needs up to 1.08, and code 1.15.
