import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import schemes
from schemes import BadInput, SchemeFailure, Text
from schemes.spec import SchemeSpec, read_spec

RACE = Path(__file__).parents[2] / "configs" / "schemes" / "race.py"
TEXT, KEYS = Text(np.random.default_rng(0).integers(50, size=200)), np.arange(100, dtype=np.uint64)


def p_values(scheme):
    return schemes.load(scheme).detect(TEXT, KEYS)


def test_every_form_of_a_scheme_gives_the_same_p_values(tmp_path):
    (tmp_path / "mine.YML").write_bytes("\ufeff# Mine\r\n\r\ncontext: {type: Fixed, width: 4}\r\n".encode())
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "scheme.py").write_bytes(RACE.read_bytes())
    expected = p_values("core:context.width=4")
    for form in (tmp_path / "mine.YML", RACE, tmp_path / "folder", "CORE: context={type: fixed, width: 4}"):
        assert np.array_equal(p_values(form), expected)
    assert np.array_equal(p_values(f"{RACE}:width=2"), p_values("core"))
    assert not np.array_equal(expected, p_values("core"))


@pytest.mark.parametrize("scheme", ["core", "synthid", str(RACE)])
def test_any_scheme_takes_a_multiplier(scheme):
    multiplied = schemes.load(f"{scheme}:multiplier=20")
    assert np.array_equal(multiplied.detect(TEXT, KEYS), np.minimum(20 * p_values(scheme), 1))
    best = int(p_values(scheme).argmin())
    assert multiplied.explain(TEXT, best).p_value == pytest.approx(20 * p_values(scheme)[best])


def test_overrides_find_a_score_by_type_or_place():
    listed = "core:score=[prelude, channels]"
    assert np.array_equal(p_values(f"{listed},score.channels.count=3"), p_values(f"{listed},score.1.count=3"))
    assert not np.array_equal(p_values(f"{listed},score.1.count=3"), p_values(listed))


def test_folders_keep_their_own_modules_and_assets(tmp_path):
    for width in (1, 3):
        folder = tmp_path / str(width)
        folder.mkdir()
        (folder / "base.py").write_text(RACE.read_text().replace("width = 4", f"width = {width}"))
        (folder / "note.txt").write_text(str(width))
        (folder / "scheme.py").write_text("import base\nclass Mine(base.Race): pass")
        scheme = schemes.load(folder)
        assert (scheme.width, (scheme.assets / "note.txt").read_text()) == (width, str(width))


@pytest.mark.parametrize(
    ("scheme", "message"),
    [
        ("cor", "Did you mean 'core'"),
        ("core:context.widht=3", "Did you mean 'width'"),
        ("core:context=cascad", "Did you mean 'cascade'"),
        ("core:context.width=-1", "width"),
        ("core:multiplier=0.5", "multiplier"),
        (f"{RACE}:multiplier=0.5", "from 1 up"),
        (f"{RACE}:widht=2", "Did you mean 'width'"),
        ("missing.py", "No such file"),
        ("concordmark-low", "Name a tokenizer"),
    ],
)
def test_mistakes_are_named(scheme, message):
    with pytest.raises(BadInput, match=message):
        schemes.load(scheme)


@pytest.mark.parametrize(
    ("name", "content", "error", "message"),
    [
        ("a.py", "x = 1", BadInput, "defines 0"),
        ("a.py", "import schemes\nclass A(schemes.Scheme): pass", BadInput, "must define detect and sample"),
        ("a.py", "def (", SchemeFailure, "while loading"),
        ("a.yaml", "context: fixed\ncontext: cascade", BadInput, "set twice"),
        ("a.yaml", "context: !!python/object/apply:os.getcwd []", BadInput, "not valid YAML"),
        ("a.yaml", "[" * 100_000, BadInput, "limits"),
        ("a.yaml", "a: &a [*a]", BadInput, "limits"),
        (
            "a.yaml",
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            BadInput,
            "limits",
        ),
        ("a.yaml", "", BadInput, "mapping"),
    ],
    ids=range(9),
)
def test_bad_files_are_refused(tmp_path, name, content, error, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(error, match=message):
        schemes.load(tmp_path / name)


def test_a_blank_description_is_no_mistake(tmp_path):
    (tmp_path / "a.yaml").write_text("description:\ncontext: cascade")
    assert schemes.load(tmp_path / "a.yaml").recipe.description == ""


def test_a_spec_is_read_without_running_it_and_named_by_its_content(tmp_path):
    for name in ("a.py", "b.py"):
        (tmp_path / name).write_text("raise SystemExit")
    assert read_spec(tmp_path / "a.py").hash == read_spec(tmp_path / "b.py").hash
    assert read_spec(tmp_path / "a.py").hash != read_spec(f"{tmp_path}/a.py:multiplier=2").hash


def test_a_spec_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "scheme.py").touch()
    (tmp_path / "link").symlink_to(RACE)
    with pytest.raises(BadInput, match="outside"):
        read_spec(tmp_path)
    for path in ("../x", "/x", "a//b", "a\nb", "scheme.py/x"):
        with pytest.raises(BadInput):
            SchemeSpec("s", {"scheme.py": b"", path: b""})


def test_detecting_loads_no_model_library():
    program = "import schemes, sys; schemes.load('core'); sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
