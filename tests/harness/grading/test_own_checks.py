import pytest

from harness.config.campaign import read_config
from harness.grading import Grader, Mode, load_profile
from harness.grading.own_checks import load_checks, run_check
from harness.grading.profile import PUBLIC_PROFILE_VARIABLE
from harness.grading.publish import fitted_to_the_sandbox
from schemes.errors import BadInput, SchemeFailure
from schemes.secret import Secret
from schemes.spec import read_spec
from tests.harness.grading.small import small_profile

NOT_TIMID = """
import numpy as np

def check(open_runner, materials, secret):
    with open_runner() as runner:
        (p_values,) = runner.detect([materials.corpus[0]], [secret.keys(2000)])
    share = np.mean(p_values < 0.5)
    return share > 0.3, f"{share:.0%} of keys gave p < 0.5."
"""


def written(path, code):
    path.write_text(code)
    return str(path)


def grader_with(**settings):
    return Grader(small_profile(**settings), Secret.from_seed(0), None, mode=Mode.STANDALONE)


def test_a_check_of_ones_own_rejects_and_changes_the_protocol(tmp_path):
    grader = grader_with(checks=[written(tmp_path / "not_timid.py", NOT_TIMID)])
    result = grader.verify(read_spec("core:context.width=4,multiplier=20"))
    assert (result.outcome, result.message) == ("rejected", "Failed own_not_timid.")
    assert "of keys gave" in result.detail["checks"][-1]["summary"]
    bold = grader._scheme(read_spec("core:context.width=4,multiplier=1"))
    assert run_check(grader._own_checks[0], bold.open, grader.sources.materials(False), Secret.from_seed(0)).passed
    assert grader.protocol_hash != grader_with().protocol_hash


def test_a_broken_check_and_a_broken_scheme_are_told_apart(tmp_path):
    def crash():
        raise SchemeFailure("The scheme raised an error.")

    for body, error in ("return True", BadInput), ("1 / 0", BadInput), ("open_runner()", SchemeFailure):
        (plugin,) = load_checks([written(tmp_path / "mine.py", f"def check(open_runner, *_): {body}")])
        with pytest.raises(error):
            run_check(plugin, crash, None, Secret.from_seed(0))


def test_plug_ins_are_found_beside_the_campaign_file_and_copied_for_agents(tmp_path):
    written(tmp_path / "not_timid.py", NOT_TIMID)
    written(tmp_path / "shout.py", "def attack(text, rng): return text.upper()")
    file = tmp_path / "campaign.yaml"
    file.write_text("grader: {checks: [not_timid.py], evaluation: {attacks: [deletion, shout.py], engine: vllm}}")
    grader = grader_with(**read_config(file).grader)
    published = grader.publish(tmp_path / "public")
    public = fitted_to_the_sandbox(load_profile(published.env[PUBLIC_PROFILE_VARIABLE]))
    copies = [*public.checks, *public.evaluation.plugin_files]
    assert copies == [str(tmp_path / "public/checks/not_timid.py"), str(tmp_path / "public/attacks/shout.py")]
    assert public.gpus or public.evaluation.engine == "transformers"
