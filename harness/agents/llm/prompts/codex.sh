# Starts Codex CLI. Its home is this agent's own, and lasts, so that the conversation can be resumed.
export CODEX_HOME={{ home }}
{% if not resumed %}
rm -rf "$CODEX_HOME"
{% endif %}
mkdir -p "$CODEX_HOME"

cat > "$CODEX_HOME/config.toml" <<'SETTINGS'
model = {{ model.name | toml }}
{% if model.settings.effort %}
model_reasoning_effort = {{ model.settings.effort | toml }}
{% endif %}
{% if window %}
model_context_window = {{ window }}  # Codex exits at an overflow, and compacts only near the window that it believes in.
{% endif %}
developer_instructions = {{ system | toml }}
model_provider = "gateway"
web_search = "disabled"
allow_login_shell = false  # A login shell would lose the PATH that has `automark`.
check_for_update_on_startup = false
analytics.enabled = false

[features]
apps = false
image_generation = false
plugins = false

# The host owns retries and deadlines. It holds a request for as long as the campaign is paused.
[model_providers.gateway]
name = "gateway"
wire_api = "responses"
env_key = "GATEWAY_TOKEN"
request_max_retries = 1
stream_max_retries = 1
stream_idle_timeout_ms = 2000000000
SETTINGS
echo "base_url = \"$GATEWAY_URL/v1\"" >> "$CODEX_HOME/config.toml"

printf %s {{ prompt | quote }} | {{ installed }}/bin/codex exec {{ "resume --last" if resumed }} \
    --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox -
