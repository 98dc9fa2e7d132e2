# Whether a lead survives attacks that the agents were never told of.
#   automark run configs/held-back.yaml
profile: cpu
grader:
  held_back: [masked_substitution, targeted_substitution, dilution]
budget: {submissions: 8}
