"""Says what a component file does and why it is valid, for the baselines and the search's submissions."""

from harness.agents.search.designs import Design, label
from schemes.baselines import BASELINES
from schemes.components.listing import summary_of
from schemes.components.registry import catalogue
from schemes.loading import document_of
from schemes.spec import SchemeSpec


def baseline_prose(spec: SchemeSpec) -> dict[str, str]:
    """A baseline's `notes` and `validity`. Python code brings its own, as files."""
    if spec.has_code:
        files = {path.lower(): content.decode(errors="replace") for path, content in spec.files.items()}
        return {name: files.get(f"{name}.md", "") for name in ("notes", "validity")}
    design, document = Design.of_spec(spec), document_of(spec)
    purpose = document.get("description") or "A baseline."
    return {
        "notes": f"# {spec.name}\n\n{purpose}\n\n{parts(design)}",
        "validity": validity(design, float(document.get("multiplier", 1))),
    }


def parts(design: Design) -> str:
    """A section of Markdown with a line on each component."""
    lines = [
        f"- {stage} `{label(entry)}`: {summary_of(catalogue()[stage][entry['type']])}"
        for stage, entry in design.parts()
    ]
    if baseline := design.document.get("baseline"):
        lines.append(f"- sampler and detector `{baseline}`: {summary_of(BASELINES[baseline])}")
    return "\n".join(["## Components\n", *lines, ""])


def validity(design: Design, multiplier: float) -> str:
    """The argument, in Markdown. Each sentence follows from the design."""
    distortion = (
        "**Not distortion-free.** A reply can meet the same keyed scores twice, so verification should reject it."
        if design.distorts
        else "**Distortion-free.** Each component is built so that, given fresh keyed scores, a token has the model's "
        f"own probability.\nWith the context `{label(design.document['context'])}`, a reply never relies on the same "
        "scores twice, so that carries over to whole replies."
    )
    return f"""\
This file only combines library components, and the loader accepts the combination. It holds no code of its own.

{distortion}

**Sound over the key.** For a fixed text, the scores at distinct inputs of the pseudorandom function are independent
and uniform over keys. The detector uses each input once, and returns the tail probability of its statistic under that
law, or a bound or an approximation where its description says so.

**Sound given a key.** This is an empirical claim. Its p-values are multiplied by {multiplier:g}, which is meant to
leave at most 5% of keys with too many false positives on text like the public corpus. Other text may need more; only a
multiplier of 20 is a guarantee.
"""
