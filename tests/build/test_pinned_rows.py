"""The four builds give the rows, ids and splits of the first release. A column that came later is left out."""

import hashlib
import json

import pyarrow.parquet as pq
import pytest

from tests.support.chat import leaky_folder
from tests.support.models import model

FIRST_COLUMNS = {
    *("id", "video", "t_start", "t_end", "narration", "text_source", "speech_share", "frame_times", "prompt"),
    *("completion", "youtube_id", "level", "caption_flag", "parent_id", "is_surgical", "is_descriptive"),
    *("filter_reason", "title", "procedure_type", "specialty", "subject", "duration", "group_number", "rows"),
}


def digest(release, more=()):
    tables = {}
    for config, entry in json.loads((release / "surglavi.json").read_text())["configs"].items():
        for split, part in entry["splits"].items():
            table = pq.read_table([release / name for name in part["files"]])
            tables[f"{config}/{split}"] = table.select(
                sorted({*FIRST_COLUMNS, *more} & {*table.column_names})
            ).to_pylist()
    return hashlib.sha256(json.dumps(tables, sort_keys=True).encode()).hexdigest()[:16]


def test_windows(windows_release):
    assert digest(windows_release) == "a3117778eefbffd8"


def test_beta(beta_release):
    assert digest(beta_release, ["caption", "caption_source"]) == "d263cc7f63f6894e"


@pytest.mark.slow
def test_jsonl(cli, tmp_path):
    cli("build", "jsonl", leaky_folder(tmp_path / "chat"), "--out", tmp_path / "r")
    assert digest(tmp_path / "r") == "7e61aa815ef5f9e5"


@pytest.mark.slow
@pytest.mark.workers
def test_hierarchy(cli, clinic, tmp_path):
    model("minilm")
    cli("build", "hierarchy", clinic, "--out", tmp_path / "r", "--no-visual-filter", "--embed-frames", 2)
    assert digest(tmp_path / "r", ["caption", "caption_source"]) == "f5b481db346e5427"
