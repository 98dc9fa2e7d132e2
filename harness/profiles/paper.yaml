# The protocol of the AutoMark paper, for GPUs. It needs the extras `vllm` and `datasets`.
# The paper's attacker costs money, so a campaign file names it, with a cap. Until then the model attacks its own replies.
baselines: [aar, synthid, textseal-high]
submissions: 16
gpus: [0]
corpus: wildchat-and-wikipedia
public_corpus: eli5-answers
prompts: eli5-questions
verification:
  alphas: [0.001, 0.01, 0.05]
  one_step_keys: 2048
  text_tokens: 512
  over_key_texts: 200
  over_key_keys: 20000
  given_key_keys: 1000
  given_key_texts: 20000
evaluation:
  model: meta-llama/Llama-3.1-8B-Instruct
  engine: vllm
  batch_size: 256
  chat_template: false
  temperature: 1.0
  top_k: 50
  min_tokens: 200
  max_tokens: 300
  keys: 5
  prompts: 1000
  diversity_prompts: 10
  diversity_replies: 100
  null_replies: 1000
  samples: 8
  alpha: 0.01
  edited_share: 0.5
  translator: itself
  paraphraser: itself
