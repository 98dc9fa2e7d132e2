# Research without a GPU: enough replies to separate schemes that are five points apart.
baselines: [aar, synthid, textseal-high]
submissions: 16
verification:
  text_tokens: 256
  given_key_texts: 10000
  cut_texts: 2500
  model_texts: 2500
  fresh_workers: 8
  seconds: 7200
evaluation:
  chat_template: true
  min_tokens: 80
  max_tokens: 100
  keys: 2
  prompts: 800
  diversity_prompts: 8
  diversity_replies: 25
  null_replies: 800
  rewritten_null_replies: 400
  control_replies: 256
  samples: 4
