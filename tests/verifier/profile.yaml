# `quick` at about a third of its size, without the attacks that need a model.
extends: quick
verification:
  replies: 1024
  over_key_texts: 48
  over_key_keys: 10000
  given_key_texts: 2500
  cut_texts: 500
  model_texts: 32
evaluation:
  model: EleutherAI/pythia-14m
  precision: float32
  chat_template: false
  prompts: 12
  diversity_replies: 2
  null_replies: 64
  control_replies: 24
  attacks: [deletion, substitution]
