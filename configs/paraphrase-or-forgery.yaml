# Other metrics on the front: surviving a paraphrase, against forgery of the strict verdict.
#   automark run configs/paraphrase-or-forgery.yaml
profile: cpu
objective:
  rank: [paraphrase, strict_forgery]
  limits: {strict_clean: 90}
baselines: [textseal-high, sealmark]
budget: {submissions: 8}
