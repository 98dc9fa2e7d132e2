# A model on your own server (llama.cpp or vLLM) against the search agent, under the same keys and baselines.
profile: quick
lineups:
  local:
    agent:
      api: chat
      model: local-model  # The name that the server gives it.
      base_url: http://127.0.0.1:8000/v1
      context_tokens: 32768
      price: {input: 0, output: 0}
    budget: {agent_hours: 1}
  control:
    agent: {api: search}
budget:
  submissions: 12  # Six each.
