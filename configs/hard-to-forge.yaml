# The most robust scheme that is hard to forge, and keeps the model's diversity.
#   automark run configs/hard-to-forge.yaml
profile: cpu
objective:
  limits: {forgery: 5, self_bleu_3: 3}  # In percent. A scheme beyond either has no rank.
baselines: [textseal-high, wordmark]
budget: {submissions: 8}
