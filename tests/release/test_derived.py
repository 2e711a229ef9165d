import shutil

import pytest

from surglavi_hf import Release, shrink
from surglavi_hf._release.derived import recorded_folders, small_copy_folders
from surglavi_hf._release.review_folder import review_folder_of
from tests.support.inputs import add_video


def places(release):
    return [[(entry.kind, entry.path) for entry in entries] for entries in recorded_folders(review_folder_of(release))]


def test_exports_are_found_from_their_release_also_after_both_have_moved(windows_release_source, tmp_path):
    release = Release.open(shutil.copytree(windows_release_source, tmp_path / "old/release"), progress=False)
    for out in ("old/trl", "old/trl", "elsewhere", "deleted"):
        release.export("trl", tmp_path / out)
    shutil.rmtree(tmp_path / "deleted")
    (tmp_path / "deeper").mkdir()
    moved = (tmp_path / "old").rename(tmp_path / "deeper/new")

    assert places(moved / "release") == [
        [("export", moved / "trl"), ("export", tmp_path / "elsewhere")],
        [("export", tmp_path / "deleted")],
    ]
    published = [path for folder in ("release", "trl") for path in (moved / folder).rglob("*") if path.is_file()]
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in published)


def test_an_export_goes_on_where_it_cannot_be_recorded(windows_release, tmp_path, caplog):
    windows_release.with_name("built.review").touch()
    assert Release.open(windows_release, progress=False).export("trl", tmp_path / "out").frames
    assert "a withdrawal will not find" in caplog.text


@pytest.mark.slow
def test_small_copies_are_found_from_their_video_and_from_a_release_that_read_them(beta_release, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    add_video(tmp_path / "videos", "day 1/video_1.mp4", cues=None)
    shrink(tmp_path / "videos", tmp_path / "small", progress=False)
    shutil.rmtree(tmp_path / "videos")

    assert (tmp_path / "small", tmp_path / "videos") in [(entry.path, entry.videos) for entry in small_copy_folders()]
    Release.open(beta_release, progress=False).export("trl", tmp_path / "out", videos=tmp_path / "small")
    assert places(beta_release)[0] == [("export", tmp_path / "out"), ("small copies", tmp_path / "small")]
