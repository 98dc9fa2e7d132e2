"""The built-in agent's one tool."""

from pydantic import BaseModel, Field, ValidationError

from harness.llm.formats import Call, Tool

DEFAULT_SECONDS = 7_200
MOST_SECONDS = 86_400
SHELL = Tool(
    "shell",
    "Run a bash script in your sandbox, starting in the workspace. Files and background jobs last between calls; `cd` "
    "and variables do not. You see the head and the tail of long output. A time-out kills all that the script started.",
    {
        "type": "object",
        "properties": {
            "command": {"type": "string", "description": "The script."},
            "timeout_seconds": {"type": "integer", "description": f"By default {DEFAULT_SECONDS}."},
        },
        "required": ["command"],
    },
)


class Command(BaseModel):
    command: str = Field(max_length=1 << 20)
    timeout_seconds: float | None = Field(None, gt=0, allow_inf_nan=False)

    @property
    def seconds(self) -> float:
        return min(self.timeout_seconds or DEFAULT_SECONDS, MOST_SECONDS)


def read_command(call: Call) -> Command | None:
    try:
        return Command.model_validate(call.arguments) if call.name == SHELL.name else None
    except ValidationError:
        return None
