name: wordmark-high
description: WordMark with a model at detection, which weighs each token by its surprisal.
unit: token
context: {type: rare-suffix, span: 6, max_width: 3}
score: [{type: prelude, nats: 3}, {type: channels, count: 32}, bands]
transform: residual-race
detector: weighted-word-levels
multiplier: 1.2  # As for wordmark.
