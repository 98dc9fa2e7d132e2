name: vllm-gumbel
description: The `gumbel` watermark that is built into vLLM, bit for bit.
baseline: vllm
context: {type: fixed, width: 4}
