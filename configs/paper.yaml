# The four line-ups of the AutoMark paper.
# Check the machine and the cost first:
#   automark run configs/paper.yaml --dry-run
# It needs OPENAI_API_KEY, ANTHROPIC_API_KEY and GEMINI_API_KEY.
profile: paper
baselines: [aar, synthid, textseal-high]
# A dollar cap must leave room for the worst case of one grading, which is held until that grading ends.
lineups:
  astra-xhigh:
    agent: {api: responses, model: gpt-6-astra, effort: xhigh}  # Or `api: codex`, for Codex CLI.
    budget: {submissions: 14, usd: 1500}
  astra-low:
    agent: {api: responses, model: gpt-6-astra, effort: low}
    budget: {submissions: 11, usd: 1500}
  opus-high:
    agent: {api: anthropic, model: claude-opus-5, effort: high}  # Or `api: claude-code`, for Claude Code.
    budget: {submissions: 16, usd: 1500}
  gemini-high:
    agent: {api: chat, model: gemini-3.8-flash, effort: high}
    budget: {submissions: 11, usd: 1500}
budget:
  first_agent_submissions: 4
  later_agent_submissions: 1
  usd: 5000  # For everything, attackers and baselines included.
sandbox:
  network: internet
  gpus: [0]  # The line-ups take turns. With four GPUs here, they all work at once.
grader:
  gpus: [1, 2]
  attacker: {api: responses, model: gpt-5.4-mini, max_output_tokens: 1024}
