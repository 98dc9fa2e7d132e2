"""All that an agent is told, from the templates in `prompts/`."""

import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
import yaml

from evaluator.metrics import SUMMARIES
from harness.agents.base import HISTORY, MANUAL, WORKSPACE, AgentContext
from harness.agents.llm.endings import WRAP_UP_REPLIES
from harness.agents.manual import PAGES
from harness.llm.formats import encode

PROMPTS = Path(__file__).parent / "prompts"

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(PROMPTS), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.filters.update(quote=shlex.quote, toml=lambda text: encode(text).decode())
_templates.globals.update(workspace=WORKSPACE, history=HISTORY, unlimited=float("inf"), wrap_up=WRAP_UP_REPLIES)
_templates.globals.update(summaries=SUMMARIES, manual=MANUAL, pages=[page.name for page in PAGES])


@dataclass(frozen=True)
class Briefing:
    context: AgentContext

    def render(self, template: str, **values: object) -> str:
        return self._fill(_templates.get_template(template), values)

    def remark(self, name: str, **values: object) -> str:
        """One of the short texts in `remarks.yaml`."""
        return self._fill(_remarks()[name], values)

    def _fill(self, template: jinja2.Template, values: dict[str, object]) -> str:
        return template.render(facts=self.context.facts, left=self.context.account.left(), **values).strip()


@cache
def _remarks() -> dict[str, jinja2.Template]:
    texts = yaml.safe_load((PROMPTS / "remarks.yaml").read_bytes())
    return {name: _templates.from_string(text) for name, text in texts.items()}
