import shutil

import pytest

from evaluator.models import ModelFolder, locate
from evaluator.protocol import SMALL_MODEL
from schemes.errors import BadInput, Fault


@pytest.fixture
def offline(monkeypatch):
    snapshot = locate(SMALL_MODEL)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return snapshot


def test_a_snapshot_is_found_offline_by_name_or_by_path(offline):
    assert locate(SMALL_MODEL).revision == locate(str(offline.path)).revision == offline.revision


def test_a_missing_model_names_the_fix(offline, tmp_path):
    with pytest.raises(Fault, match="give a folder"):
        locate("nobody/nothing")
    with pytest.raises(BadInput, match="neither a folder nor a model"):
        locate(str(tmp_path / "missing"))
    shutil.copy(offline.path / "config.json", tmp_path)
    with pytest.raises(BadInput, match=r"lacks tokenizer\.json, model\.safetensors"):
        locate(str(tmp_path))


def test_mounts_hold_what_the_links_lead_to_and_no_more(tmp_path):
    snapshot, blobs = tmp_path / "snapshots" / "abc", tmp_path / "blobs"
    snapshot.mkdir(parents=True)
    blobs.mkdir()
    for name in ("used", "unused"):
        (blobs / name).write_text("{}")
    (snapshot / "config.json").symlink_to("../../blobs/used")
    assert ModelFolder(snapshot).mounts == [snapshot, blobs / "used"]


def test_the_revision_follows_the_weights(tmp_path):
    (tmp_path / "model.safetensors").write_text("old")
    before = ModelFolder(tmp_path).revision
    (tmp_path / "README.md").write_text("notes")
    assert ModelFolder(tmp_path).revision == before
    (tmp_path / "model.safetensors").write_text("newer")
    assert ModelFolder(tmp_path).revision != before
