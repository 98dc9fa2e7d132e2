# The paper's held-out evaluation, here of submission 7.
#   automark evaluate 7 --config configs/held-out.yaml
# Add `--profile held-out-zh` for Chinese, and `--model Qwen/Qwen3.8-27B` for the second model.
profile: held-out
budget:
  usd: 20  # For each run.
grader:
  gpus: [0, 1]
  tensor_parallel: 2
  evaluation: {engine: vllm, batch_size: 256}
  attacker:  # Any OpenAI-compatible endpoint will do. Give its `price` if the model is not a known one.
    api: chat
    model: deepseek-v4-flash  # DeepSeek now serves V4.1 under this name, and no longer the paper's V4.
    base_url: https://api.deepseek.com
    api_key_env: DEEPSEEK_API_KEY
