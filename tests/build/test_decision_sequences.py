"""Random runs of what people do. After each step, what a person has removed is in no output."""

import io
import json
import shutil
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from PIL import Image

from surglavi_hf._cli.main import main
from surglavi_hf._records import Span
from surglavi_hf._release.manifest import read_manifest
from tests.support import decisions
from tests.support.inputs import STEPS, add_video, steady_cues, stored_rows

PATIENTS = {"Quillfeather": "trocar", "Marchbanks": "retractor", "Oddling": "stapler"}
"""Each video says one name, and one word that no other does."""
FACE = decisions.FACE.changed(spans=[Span(21_000, 24_000)])
FLAGS = {"name": decisions.NAME, "overlay": decisions.OVERLAY, "face": FACE}
ACTIONS = ["confirm", "reject", "rename", "change_settings", "take_away", "lose_the_review", "export", "withdraw"]
SETTINGS = [
    ["windows", "--frames", 1],
    ["windows", "--frames", 2, "--window", 10],
    ["hierarchy", "--no-visual-filter", "--no-text-filter", "--no-segmentation", "--embed-frames", 1],
]


@dataclass
class Removed:
    flags: set = field(default_factory=set)
    rows: set = field(default_factory=set)


class Lab(RuleBasedStateMachine):
    def __init__(self, root):
        """Each patient has one flag confirmed and one row rejected, and there is an export."""
        super().__init__()
        self.root, self.settings, self.withdrawn, self.exported, self.to_do = root, SETTINGS[0], set(), None, []
        self.files = {patient: f"case{number}" for number, patient in enumerate(PATIENTS)}
        self.decided = {patient: Removed() for patient in PATIENTS}
        self.build()
        for patient, kind in zip(PATIENTS, FLAGS, strict=True):
            self.remove(patient, kind, "window:5000-20000")
        self.build()
        self.export()

    @property
    def release(self):
        return self.root / "r"

    def copy_in(self, scratch):
        lab = object.__new__(Lab)
        RuleBasedStateMachine.__init__(lab)
        for name in ("settings", "withdrawn", "exported", "to_do", "files", "decided", "built"):
            setattr(lab, name, deepcopy(getattr(self, name)))
        lab.root = shutil.copytree(self.root, Path(mkdtemp(dir=scratch), "lab"))
        return lab

    def released(self):
        """The id of each patient's video in the release."""
        texts = {}
        for row in stored_rows(self.release, "sentences"):
            texts[row["video"]] = texts.get(row["video"], "") + row["narration"]
        return {patient: video for patient, word in PATIENTS.items() for video, text in texts.items() if word in text}

    @rule(data=st.data())
    def act(self, data):
        """Each action comes once before any comes again. As rules of their own, most would never meet in a run."""
        self.to_do = self.to_do or list(data.draw(st.permutations(ACTIONS)))
        patient = data.draw(st.sampled_from(sorted(self.released())))
        getattr(self, self.to_do.pop())(patient, lambda choices: data.draw(st.sampled_from(choices)))

    def confirm(self, patient, choose):
        self.remove(patient, kind=choose(sorted(FLAGS.keys() - self.decided[patient].flags) or ["name"]))
        self.build()

    def reject(self, patient, choose):
        rows = [row["id"] for row in stored_rows(self.release, "unfiltered") if row["video"] == self.files[patient]]
        self.remove(patient, row=choose(rows[1:]).split(":", 1)[1])  # the first stays, so that there is a release

    def rename(self, patient, choose):
        for path in list((self.root / "v").glob(f"{self.files[patient]}.*")):
            path.rename(path.with_stem(f"{path.stem}x"))
        self.files[patient] += "x"
        self.build()

    def change_settings(self, patient, choose):
        self.settings = choose([settings for settings in SETTINGS if settings != self.settings])
        self.build()

    def take_away(self, patient, choose):
        """For one build."""
        video = self.root / "v" / f"{self.files[patient]}.mp4"
        video.rename(self.root / "away")
        self.build()
        (self.root / "away").rename(video)
        self.build()

    def lose_the_review(self, patient, choose):
        (self.root / "r.review").rename(self.root / "away")
        self.build(status=2)
        (self.root / "away").rename(self.root / "r.review")

    def export(self, *_):
        assert self.run("export", self.release, "--format", "llamafactory", "--out", self.root / "x") == 0
        self.exported = self.built, self.released()

    def withdraw(self, patient, choose):
        assert self.run("withdraw", self.release, self.files[patient], "--yes") == 0
        self.withdrawn.add(patient)

    def remove(self, patient, kind=None, row=None):
        if kind:
            decisions.rule(self.release, self.files[patient], FLAGS[kind].changed(text=patient * (kind != "face")))
            self.decided[patient].flags.add(kind)
        if row:
            decisions.judge(self.release, f"{self.files[patient]}:{row}")
            self.decided[patient].rows.add(row)

    def build(self, status=0):
        assert self.run("build", self.settings[0], self.root / "v", "--out", self.release, *self.settings[1:]) == status
        self.built = self.built if status else deepcopy(self.decided)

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
        add_video(tmp_path / "lab/v", f"case{number}.mp4", 30, steady_cues(30, talk))
    # Most steps are builds, so shrinking a failure would take many minutes.
    limits = settings(max_examples=3, stateful_step_count=len(ACTIONS), phases=[Phase.generate])
    start = Lab(tmp_path / "lab")
    run_state_machine_as_test(
        lambda: start.copy_in(tmp_path), settings=settings(limits, suppress_health_check=list(HealthCheck))
    )
