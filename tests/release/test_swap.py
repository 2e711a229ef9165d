"""What the user did in a release or an export outlasts the next one, also when that is cut off."""

import os
import subprocess
from itertools import count
from pathlib import Path

import pytest

from surglavi_hf._release.export.folder import MARKER, replacing_export
from surglavi_hf._reporter import Reporter

FRAME, OTHER = "frames/000/0000000.jpg", "frames/001/0005000.jpg"


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def export(out, files):
    with replacing_export(out, {}, Reporter()) as folder:
        put(folder, files)


def held(folder):
    """Files with their text, and empty folders."""
    paths = (path for path in folder.rglob("*") if path.name != MARKER and (path.is_file() or not any(path.iterdir())))
    return {path.relative_to(folder).as_posix(): path.read_text() if path.is_file() else None for path in paths}


def test_each_edit_of_a_frame_is_kept(tmp_path, caplog):
    export(tmp_path / "out", {FRAME: "face", OTHER: "old"})
    for edit in ("black", "blurred"):
        put(tmp_path / "out", {FRAME: edit})
        export(tmp_path / "out", {FRAME: "face"})
    assert held(tmp_path / "out") == {FRAME: "face", f"{FRAME}.edited-1": "black", f"{FRAME}.edited-2": "blurred"}
    assert "The records point at the new frame" in caplog.text


def test_an_edited_frame_is_told_by_its_date_where_the_marker_lists_no_frames(tmp_path):
    put(tmp_path / "out", {FRAME: "black", OTHER: "old", MARKER: '{"format_version": 1, "files": {}}'})
    for name, seconds in [(OTHER, 100), (MARKER, 200), (FRAME, 300)]:
        os.utime(tmp_path / "out" / name, (seconds, seconds))
    export(tmp_path / "out", {FRAME: "face"})
    assert held(tmp_path / "out") == {FRAME: "face", f"{FRAME}.edited-1": "black"}


def test_a_packed_repository_survives(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=out, check=True, capture_output=True, text=True
        ).stdout

    export(out := tmp_path / "out", {"train.jsonl": "1"})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"], ["gc"]):
        git(*arguments)
    export(out, {"train.jsonl": "2"})
    assert git("show", "HEAD:train.jsonl") == "1"


def test_nothing_is_deleted_through_a_link_or_a_marker_that_points_outside(tmp_path):
    export(out := tmp_path / "out", {FRAME: "face", "train.jsonl": "same"})
    (out / "frames").rename(tmp_path / "disk")
    (out / "frames").symlink_to(tmp_path / "disk")
    (tmp_path / "thesis").write_text("same")
    (out / MARKER).write_text((out / MARKER).read_text().replace("train.jsonl", "../thesis"))
    export(out, {FRAME: "new"})
    assert held(tmp_path / "disk") == {"000/0000000.jpg": "face"}
    assert (tmp_path / "thesis").exists()
    assert (out / "frames.edited-1").is_symlink()


def test_a_swap_that_is_cut_off_at_any_step_ends_the_same(tmp_path):
    class Killed(BaseException):
        pass

    def dying(act, steps):
        def run(*arguments, **options):
            if next(steps) >= last_step:
                raise Killed
            return act(*arguments, **options)

        return run

    new = {FRAME: "new", "train.yaml": "new"}
    for last_step in count():
        export(out := tmp_path / str(last_step), {FRAME: "old", OTHER: "old", "train.yaml": "old", "val.jsonl": "old"})
        put(out, {"train.yaml": "mine", "frames/notes.txt": "mine"})
        (out / "adapter/empty").mkdir(parents=True)
        with pytest.MonkeyPatch.context() as patch:
            steps = count()
            for name in ("rename", "unlink", "rmdir"):
                patch.setattr(Path, name, dying(getattr(Path, name), steps))
            try:
                export(out, new)
                break
            except Killed:
                pass
        export(out, new)
        assert held(out) == new | {"train.yaml.edited-1": "mine", "frames/notes.txt": "mine", "adapter/empty": None}
    assert last_step > 10
