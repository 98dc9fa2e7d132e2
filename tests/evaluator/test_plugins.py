import pytest

from evaluator.attacks.words import PluggedIn
from evaluator.plugins import Plugin
from evaluator.quality import measure_with
from schemes.errors import BadInput
from schemes.secret import Secret


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def measure(", "SyntaxError"),
        ("measure = 3", "must define a function `measure`"),
        ("def measure(text): return 1 / 0", "ZeroDivisionError"),
        ("def measure(text): return float('nan')", "finite number"),
        ("def measure(text): return text", "finite number"),
    ],
)
def test_a_mistake_in_a_metric_names_the_file(tmp_path, source, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(BadInput, match=rf"mine\.py.*{cause}"):
        measure_with(Plugin(tmp_path / "mine.py", "measure"), ["A reply."])


def test_an_attack_returns_a_text_or_none(tmp_path):
    (tmp_path / "mine.py").write_text("def attack(text, rng): return {'a': 'b', 'c': 3}.get(text)")
    attack = PluggedIn(Plugin(tmp_path / "mine.py", "attack"))
    assert attack(["a", "b"], Secret.fresh()).texts == ["b", None]
    with pytest.raises(BadInput, match="must return a text"):
        attack(["c"], Secret.fresh())
