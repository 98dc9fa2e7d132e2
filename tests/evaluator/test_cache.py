import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from evaluator.cache import Cache, digest
from schemes.errors import Fault

VALUE = {"ragged": [np.arange(3), np.arange(0), np.arange(2)], "tables": [np.eye(2), np.ones((1, 2))], "none": []}


def test_a_value_is_computed_once_even_by_rivals(tmp_path):
    calls = []

    def compute():
        calls.append(time.sleep(0.05))
        return VALUE

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: Cache(tmp_path / "new").get("kind", [1], compute), range(4)))
    assert len(calls) == 1
    for result in results:
        np.testing.assert_equal(result, VALUE)
    assert (tmp_path / "new").stat().st_mode & 0o077 == 0


def test_arrays_count_by_content_and_by_where_they_end():
    assert digest([np.arange(3)]) == digest([np.arange(3)])
    assert digest([np.arange(2), np.arange(2, 3)]) != digest([np.arange(1), np.arange(1, 3)])


@pytest.mark.parametrize("size", [0, 100])
def test_a_damaged_entry_is_computed_again(tmp_path, size):
    cache = Cache(tmp_path)
    cache.json("kind", 1, lambda: "first")
    (entry,) = tmp_path.glob("kind/*.npz")
    entry.write_bytes(entry.read_bytes()[:size])
    assert [cache.json("kind", 1, lambda text=text: text) for text in ("second", "third")] == ["second", "second"]


def test_an_unwritable_cache_is_a_fault_that_names_the_fix(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Fault, match="AUTOMARK_CACHE"):
        Cache(tmp_path / "file").json("kind", 1, list)
