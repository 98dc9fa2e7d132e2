# The held-out protocol in Chinese. It needs the extra `chinese`.
extends: held-out
prompts: wildchat-chinese
evaluation:
  language: Chinese
