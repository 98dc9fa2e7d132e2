# The smallest real grading: it sees only gross violations.
baselines: [textseal]
submissions: 2
model_schemes: false
search_designs: 10
bank_replies: 0
rematch_schemes: 0
search_seconds: 30
call_seconds: 60
verification:
  one_step_keys: 256
  replies: 128
  reply_tokens: 64
  text_tokens: 128
  over_key_texts: 8
  over_key_keys: 1000
  given_key_keys: 200
  given_key_texts: 1000
  cut_texts: 100
  model_texts: 32
  fresh_workers: 1
  seconds: 600
evaluation:
  model: EleutherAI/pythia-14m
  precision: float32
  min_tokens: 32
  max_tokens: 40
  keys: 1
  prompts: 4
  diversity_prompts: 2
  diversity_replies: 2
  null_replies: 12
  control_replies: 4
  decoys: 63
  translator: google/flan-t5-small
