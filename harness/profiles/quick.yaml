# The smallest whole campaign, for two cores. Its intervals are wide.
baselines: [aar, synthid, textseal]
submissions: 3
model_schemes: false
search_designs: 200
search_seconds: 60
call_seconds: 60
bank_replies: 128
rematch_schemes: 3
verification:
  text_tokens: 256
  over_key_texts: 100
  given_key_texts: 5000
  cut_texts: 1000
  model_texts: 500
  fresh_workers: 4
  seconds: 1200
evaluation:
  chat_template: true
  min_tokens: 48
  max_tokens: 56
  keys: 2
  prompts: 12
  diversity_prompts: 4
  diversity_replies: 4
  null_replies: 256
  rewritten_null_replies: 32
  control_replies: 24
  samples: 1
  stolen_replies: 512
  forged_replies: 32
