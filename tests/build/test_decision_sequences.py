"""Random runs of what people do. After each step, what a person has removed is in no output."""

import io
import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from hypothesis import HealthCheck, event, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from PIL import Image

from surglavi_hf._cli.main import main
from surglavi_hf._records import Span
from surglavi_hf._release.manifest import read_manifest
from tests.support import decisions
from tests.support.inputs import STEPS, add_video, steady_cues, stored_rows

PATIENTS = {"Quillfeather": "trocar", "Marchbanks": "retractor", "Oddling": "stapler"}
"""Each video says one name, and one word that no other does."""
FACE = decisions.FACE.changed(spans=[Span(21_000, 24_000)])
SETTINGS = [
    ["windows", "--frames", 1],
    ["windows", "--frames", 2, "--window", 10],
    ["hierarchy", "--no-visual-filter", "--no-text-filter", "--no-segmentation", "--embed-frames", 1],
]


@dataclass
class Removed:
    flags: set = field(default_factory=set)
    rows: set = field(default_factory=set)

    def copy(self):
        return Removed(set(self.flags), set(self.rows))


class Lab(RuleBasedStateMachine):
    def __init__(self, videos, scratch):
        super().__init__()
        self.root = Path(mkdtemp(dir=scratch))
        shutil.copytree(videos, self.root / "v")
        self.release, self.settings, self.renames = self.root / "r", SETTINGS[0], 0
        self.files = {patient: f"case{number}" for number, patient in enumerate(PATIENTS)}
        self.decided = {patient: Removed() for patient in PATIENTS}
        self.withdrawn, self.exported = set(), None
        self.build()

    def released(self):
        """The id of each patient's video in the release."""
        texts = {}
        for row in stored_rows(self.release, "sentences"):
            texts[row["video"]] = texts.get(row["video"], "") + row["narration"]
        return {patient: video for patient, word in PATIENTS.items() for video, text in texts.items() if word in text}

    @rule(data=st.data(), kind=st.sampled_from(["name", "overlay", "face"]))
    def confirm(self, data, kind):
        patient, video = data.draw(st.sampled_from(sorted(self.released().items())))
        flag = {"name": decisions.NAME.changed(text=patient), "overlay": decisions.OVERLAY, "face": FACE}[kind]
        decisions.rule(self.release, video, flag)
        self.decided[patient].flags.add(kind)
        self.build()

    @rule(data=st.data())
    def reject(self, data):
        patient, video = data.draw(st.sampled_from(sorted(self.released().items())))
        rows = [row["id"] for row in stored_rows(self.release, "unfiltered") if row["video"] == video]
        row = data.draw(st.sampled_from(rows[1:]))  # the first stays, so that there is always a release
        decisions.judge(self.release, row)
        self.decided[patient].rows.add(row.split(":", 1)[1])

    @rule(patient=st.sampled_from(sorted(PATIENTS)))
    def rename(self, patient):
        self.renames += 1
        for path in list((self.root / "v").glob(f"{self.files[patient]}.*")):
            path.rename(path.with_stem(f"renamed{self.renames}"))
        self.files[patient] = f"renamed{self.renames}"
        self.build()

    @rule(choice=st.sampled_from(SETTINGS))
    def change_settings(self, choice):
        self.settings = choice
        self.build()

    @rule()
    def lose_the_review_for_one_build(self):
        if read_manifest(self.release).review_log:
            event("a build without its review")
            (self.root / "r.review").rename(self.root / "away")
            assert self.run("build", self.settings[0], self.root / "v", "--out", self.release, *self.settings[1:]) == 2
            shutil.rmtree(self.root / "r.review", ignore_errors=True)
            (self.root / "away").rename(self.root / "r.review")

    @rule()
    def build(self):
        assert self.run("build", self.settings[0], self.root / "v", "--out", self.release, *self.settings[1:]) == 0
        self.built = {patient: removed.copy() for patient, removed in self.decided.items()}

    @rule()
    def export(self):
        assert self.run("export", self.release, "--format", "llamafactory", "--out", self.root / "x") == 0
        self.exported = self.built, self.released()

    @precondition(lambda self: len(self.withdrawn) < len(PATIENTS) - 1)
    @rule(data=st.data())
    def withdraw(self, data):
        patient, video = data.draw(st.sampled_from(sorted(self.released().items())))
        assert self.run("withdraw", self.release, video, "--yes") == 0
        self.withdrawn.add(patient)

    @invariant()
    def the_release_holds_nothing_that_was_removed(self):
        released = self.released()
        assert set(released) == set(PATIENTS) - self.withdrawn
        rows = [row for config in read_manifest(self.release).configs for row in stored_rows(self.release, config)]
        for patient, video in released.items():
            removed, own = self.built[patient], [row for row in rows if row["video"] == video]
            text = repr(own) + (self.release / "README.md").read_text()
            assert (patient in text) == ("name" not in removed.flags)
            for row in (row for row in own if "images" in row):
                assert row["id"].split(":", 1)[1] not in removed.rows
                self.assert_unseen(removed, row, [io.BytesIO(image["bytes"]) for image in row["images"]])

    @invariant()
    def the_export_holds_nothing_that_was_removed_before_it(self):
        if self.exported:
            built, released = self.exported
            records = [json.loads(line) for path in (self.root / "x").glob("*.jsonl") for line in path.open()]
            for patient, video in released.items():
                own = [record for record in records if record["metadata"]["video"] == video]
                assert "name" not in built[patient].flags or patient not in repr(own)
                for record in own:
                    paths = [self.root / "x" / name for name in record["images"]]
                    self.assert_unseen(built[patient], record["metadata"], paths)

    @invariant()
    def no_folder_holds_a_withdrawn_video(self):
        paths = [path for path in self.root.rglob("*") if path.is_file() and self.root / "v" not in path.parents]
        for patient in self.withdrawn:
            assert not [path for path in paths if PATIENTS[patient].encode() in path.read_bytes()]
            assert not [path for path in paths if patient.encode() in path.read_bytes()]

    @staticmethod
    def assert_unseen(removed, row, images):
        assert "face" not in removed.flags or not Span.from_seconds(row["t_start"], row["t_end"]).overlaps(
            FACE.spans[0]
        )
        for image in images:
            assert (np.asarray(Image.open(image))[-12:, -40:].max() < 20) == ("overlay" in removed.flags)

    @staticmethod
    def run(*arguments):
        return main(list(map(str, arguments)))


@pytest.mark.slow
def test_what_a_person_removed_stays_removed(tmp_path):
    for number, (patient, word) in enumerate(PATIENTS.items()):
        talk = [f"For {patient}, the {word} now passes beside the liver edge.", *STEPS[1:]]
        add_video(tmp_path / "v", f"case{number}.mp4", 30, steady_cues(30, talk))
    limits = settings(max_examples=6, stateful_step_count=12, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Lab(tmp_path / "v", tmp_path), settings=limits)
