"""A profile fixes the model, the data and the size of a grading."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from evaluator.attacks.rewriting import ATTEMPTS, MOST_STRETCH
from evaluator.protocol import Protocol
from harness.llm.settings import ModelSettings
from schemes.documents import Settings, parse_yaml, validate
from schemes.errors import BadInput, unknown
from verifier.sizes import Sizes

PROFILES = Path(__file__).parents[1] / "profiles"
PUBLIC_PROFILE_VARIABLE = "AUTOMARK_PUBLIC_PROFILE"  # Set in an agent's sandbox.
_CALLS_A_TEXT = {"back_translation": 2, "paraphrase": 1}
_BYTES_A_TOKEN = 8  # Twice what English takes.
_MOST_ANCESTORS = 8

Sources = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given), Field(min_length=1)
]


class Profile(Settings):
    baselines: list[str] = Field(default_factory=list)  # A campaign's defaults, as is `submissions`.
    submissions: PositiveInt = 16
    model_schemes: bool = True  # Whether a search may try schemes that need the model.

    corpus: Sources = Field(default_factory=lambda: ["sotu"])
    public_corpus: Sources | None = None  # By default, agents get a secret half of `corpus`.
    prompts: Sources = Field(default_factory=lambda: ["builtin-prompts"])
    verification: Sizes = Field(default_factory=Sizes)
    evaluation: Protocol = Field(default_factory=Protocol)
    paid_attacker: ModelSettings | None = None

    gpus: list[NonNegativeInt] = Field(default_factory=list)
    workers: PositiveInt | None = None  # By default, one for each core.
    call_seconds: PositiveFloat = 120
    cache: Path | None = None  # For materials; by default the user's cache folder.

    @property
    def rewrites_per_evaluation(self) -> int:
        """The most calls to a paid attacker, retries included."""
        return self._rewrites(self.evaluation.keys * self.evaluation.prompts)

    @property
    def rewrites_in_preparation(self) -> int:
        return self._rewrites(self.evaluation.null_replies)

    @property
    def longest_rewrite_bytes(self) -> int:
        return MOST_STRETCH * _BYTES_A_TOKEN * self.evaluation.max_tokens

    def _rewrites(self, texts: int) -> int:
        return texts * ATTEMPTS * sum(_CALLS_A_TEXT.get(attack, 0) for attack in self.evaluation.attacks)


class GraderSettings(Settings):
    """The `grader` block of a campaign file. Each setting overrides the profile."""

    gpus: list[NonNegativeInt] | None = None
    workers: PositiveInt | None = None
    corpus: Sources | None = None
    prompts: Sources | None = None
    model: str | None = None
    tensor_parallel: PositiveInt | None = None
    attacker: str | dict[str, Any] | None = None  # A local model, or the settings of one behind an API.
    verification: dict[str, Any] = Field(default_factory=dict)
    evaluation: dict[str, Any] = Field(default_factory=dict)

    def as_overrides(self) -> dict[str, Any]:
        overrides = self.model_dump(exclude_none=True, exclude={"attacker"})
        evaluation = overrides["evaluation"]
        evaluation |= {name: overrides.pop(name) for name in ("model", "tensor_parallel") if name in overrides}
        if isinstance(self.attacker, dict):
            overrides["paid_attacker"] = self.attacker
        elif self.attacker:
            evaluation |= {"translator": self.attacker, "paraphraser": self.attacker}
            overrides["paid_attacker"] = None
        if self.corpus:
            overrides["public_corpus"] = None
        return overrides


def profile_names() -> list[str]:
    return sorted(path.stem for path in PROFILES.glob("*.yaml"))


def load_profile(profile: str, settings: GraderSettings | Mapping[str, Any] | None = None) -> Profile:
    """`profile` is a name, or a YAML file, which may start from another with `extends`."""
    overrides = validate(GraderSettings, settings or {}, "grader").as_overrides()
    data = _merged(_read(profile, Path(), _MOST_ANCESTORS), overrides)
    if isinstance(attacker := data.get("paid_attacker"), dict):
        data = _merged(data, {"evaluation": {"attacker": attacker.get("model")}})
    return validate(Profile, data, f"The profile {profile}")


def _read(profile: str, folder: Path, ancestors: int) -> dict[str, Any]:
    if profile.lower() in profile_names():
        path = PROFILES / f"{profile.lower()}.yaml"
    elif not (path := folder / profile).is_file():
        raise (
            BadInput(f"The profile {profile} does not exist.")
            if path.suffix
            else unknown("profile", profile, profile_names())
        )
    data = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(data, dict):
        raise BadInput(f"{path} must hold settings, such as `extends: quick`.")
    if (parent := data.pop("extends", None)) and not ancestors:
        raise BadInput(f"{path} extends itself, or more than {_MOST_ANCESTORS} profiles in a row.")
    for name in {"corpus", "public_corpus", "prompts"} & data.keys():
        data[name] = _beside(path.parent, data[name])
    return _merged(_read(str(parent), path.parent, ancestors - 1), data) if parent else data


def _beside(folder: Path, source: Any) -> Any:
    """A path in a profile starts from the profile's folder. A name stays as it is."""
    if isinstance(source, list):
        return [_beside(folder, item) for item in source]
    return str((folder / source).resolve()) if isinstance(source, str) and (folder / source).exists() else source


def _merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    nested = {
        name: _merged(base[name], value)
        for name, value in overrides.items()
        if isinstance(value, dict) and isinstance(base.get(name), dict)
    }
    return base | overrides | nested
