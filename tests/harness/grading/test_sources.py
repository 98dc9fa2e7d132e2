import json
from pathlib import Path

import pytest

from evaluator.corpora import read_texts
from harness.grading import Grader, Mode, load_profile
from harness.grading.profile import PUBLIC_PROFILE_VARIABLE
from schemes import BadInput
from schemes.secret import Secret
from schemes.spec import read_spec

TINY = str(Path(__file__).parent / "tiny.yaml")


@pytest.fixture
def profile(tmp_path):
    for name, count in (("many", 90), ("few", 10)):
        texts = [f"Passage {number} of the {name}." for number in [*range(count), 0]]
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return load_profile(TINY, {"corpus": str(tmp_path)})


def test_agents_get_a_secret_half_of_the_data_and_nothing_of_the_rest(profile, tmp_path_factory):
    grader, other = (Grader(profile, Secret.from_seed(seed), None) for seed in (0, 1))
    published = grader.publish(tmp_path_factory.mktemp("public"))
    public = load_profile(published.env[PUBLIC_PROFILE_VARIABLE])

    def private_texts(grader):
        return set(grader.sources.evaluator.engine.decode([text.tokens for text in grader.sources.corpus]))

    shown = {passage.text for passage in read_texts(public.corpus[0])}
    assert len(shown) == len(private_texts(grader)) == 50
    assert not shown & private_texts(grader)
    assert private_texts(grader) != private_texts(other)
    assert len(read_texts(public.prompts[0])) == len(read_texts("builtin-prompts")) // 2
    assert public.verification.alphas == (0.01, 0.05)
    assert grader.protocol_hash != other.protocol_hash


def test_standalone_grading_uses_every_distinct_passage_by_domain(profile):
    assert Grader(profile, Secret.fresh(), None, mode=Mode.STANDALONE).sources.corpus.domains == {"few": 10, "many": 90}


def test_profiles_that_cannot_be_read_are_named(tmp_path):
    (tmp_path / "loop.yaml").write_text("extends: loop.yaml")
    for name, settings, message in [
        ("quik", {}, "Did you mean 'quick'"),
        ("quick", {"verification": {"replys": 1}}, "Did you mean 'replies'"),
        (str(tmp_path / "loop.yaml"), {}, "extends itself"),
    ]:
        with pytest.raises(BadInput, match=message):
            load_profile(name, settings)


def test_a_search_can_take_the_default_scheme_however_slow_the_machine(profile):
    grader, spec = (
        Grader(profile.model_copy(update={"search_seconds": 1e-3}), Secret.from_seed(0), None),
        read_spec("default"),
    )
    assert grader.public_multiplier(spec, 1e-3) is None and grader.trials.multiplier(spec) >= 1
