name: vllm-dual-key
description: The `dual_key_gumbel` watermark that is built into vLLM, bit for bit.
baseline: vllm
context: {type: fixed, width: 4}
dual_key: true
switch: 0.1
