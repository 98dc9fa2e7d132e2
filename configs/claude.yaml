# One LLM line-up on the small model. It needs ANTHROPIC_API_KEY, and Docker or bubblewrap.
profile: cpu
agent:
  api: anthropic
  model: claude-opus-5
  effort: high
  # brief: brief.md  # Your own direction, added to the prompt.
budget:
  submissions: 6
  usd: 100
  agent_hours: 4
