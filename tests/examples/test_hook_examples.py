import runpy

import pytest

from tests.support.inputs import ROOT, STEPS, add_video, steady_cues, stored_rows
from tests.support.tiny_qwen import needs_train, tiny_qwen  # noqa: F401

pytestmark = pytest.mark.slow


def run(script, monkeypatch, *arguments):
    assert "surglavi_hf._" not in (ROOT / "examples" / script).read_text()
    monkeypatch.setattr("sys.argv", [script, *map(str, arguments)])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")


def test_a_filter_of_ones_own(tmp_path, monkeypatch, capsys):
    add_video(tmp_path / "v", "a.mp4", 20, steady_cues(20, ["In this weather we clip the cystic duct.", *STEPS]))
    run("own_filter.py", monkeypatch, tmp_path / "v", tmp_path / "r")
    assert "'small_talk': 1" in capsys.readouterr().out
    assert [row["t_start"] for row in stored_rows(tmp_path / "r", "windows")] == [5]


@needs_train
def test_captions_from_a_vision_language_model(tiny_qwen, tmp_path, monkeypatch):  # noqa: F811
    add_video(tmp_path / "v", "silent.mp4", 15, cues=None)
    run("vlm_captions.py", monkeypatch, tmp_path / "v", tmp_path / "r", tiny_qwen)
    (row,) = stored_rows(tmp_path / "r", "windows")
    assert (row["caption_source"], row["narration"], bool(row["caption"])) == ("captioner:describe", "", True)
    assert "model-labelled" in (tmp_path / "r/README.md").read_text()
