# Starts Claude Code. Its home is this agent's own, and lasts, so that the conversation can be resumed.
export CLAUDE_CONFIG_DIR={{ home }}
{% if not resumed %}
rm -rf "$CLAUDE_CONFIG_DIR"
{% endif %}
mkdir -p "$CLAUDE_CONFIG_DIR"
printf %s {{ system | quote }} > /tmp/briefing.md

export ANTHROPIC_BASE_URL="$GATEWAY_URL" ANTHROPIC_AUTH_TOKEN="$GATEWAY_TOKEN" IS_SANDBOX=1
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1 ENABLE_TOOL_SEARCH=false
# The gateway serves one model, to subagents too.
export ANTHROPIC_DEFAULT_{OPUS,SONNET,HAIKU}_MODEL={{ model.name | quote }} CLAUDE_CODE_SUBAGENT_MODEL={{ model.name | quote }}
export CLAUDE_CODE_MAX_OUTPUT_TOKENS={{ model.output_tokens }}
{% if model.settings.context_tokens %}
export CLAUDE_CODE_AUTO_COMPACT_WINDOW={{ model.context_tokens }}
{% endif %}
# The host owns retries and deadlines. It holds a request for as long as the campaign is paused.
export CLAUDE_CODE_MAX_RETRIES=1 API_TIMEOUT_MS=2000000000 API_FORCE_IDLE_TIMEOUT=0
export CLAUDE_ENABLE_STREAM_WATCHDOG=0 CLAUDE_ENABLE_BYTE_WATCHDOG=0
export BASH_DEFAULT_TIMEOUT_MS=7200000 BASH_MAX_TIMEOUT_MS=86400000

printf %s {{ prompt | quote }} | {{ installed }}/bin/claude --print {{ "--continue" if resumed }} \
    --model {{ model.name | quote }} {{ "--effort " ~ model.settings.effort if model.settings.effort }} \
    --append-system-prompt-file /tmp/briefing.md --dangerously-skip-permissions \
    --disallowed-tools WebSearch {{ "WebFetch" if not facts.internet }}
