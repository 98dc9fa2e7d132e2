# Confirms a winner on what its campaign never showed it: chat prompts, new keys, and your choice of model and attacker.
extends: paper
gpus: []
corpus: sotu
public_corpus: null
prompts: wildchat-english
evaluation:
  engine: transformers
  batch_size: 64
  chat_template: true
  exact_deletion: true
