# WordMark against the paper's best schemes, as in docs/wordmark.md.
#   automark ablate configs/wordmark.yaml --prompts CHAT_PROMPTS
# Each peer has its recommended multiplier.
seed: 2027
prompts: builtin-prompts
evaluation: {chat_template: true, min_tokens: 80, max_tokens: 80, batch_size: 192}

studies:
  135M: &study
    reference: wordmark
    multiplier: 1
    evaluation: {prompts: 320, diversity_prompts: 16, diversity_replies: 30}
    changes:
      without synonyms: {detector.synonyms: false}
    schemes: [wordmark-high, "concordmark-low:multiplier=1.02", "concordmark-high:multiplier=1", rotationfirst]
    comparisons:
      - [wordmark-high, "concordmark-high:multiplier=1"]
      - [wordmark-high, rotationfirst]
      - [without synonyms, "concordmark-high:multiplier=1"]
      - [without synonyms, rotationfirst]

  360M:
    <<: *study
    evaluation: {model: HuggingFaceTB/SmolLM2-360M-Instruct, prompts: 160, diversity_prompts: 10, diversity_replies: 20}
