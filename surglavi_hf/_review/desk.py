"""One release with its review so far, and all that a reviewer can do to it."""

import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, StringConstraints

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import file_signature
from surglavi_hf._media.timeline import MAX_HOURS
from surglavi_hf._records import Reason, Span
from surglavi_hf._release.manifest import MANIFEST, read_manifest
from surglavi_hf._release.reader import Release
from surglavi_hf._release.review_folder import (
    Entry,
    Flag,
    Ruling,
    Sample,
    append_entry,
    read_flags,
    read_review,
    review_folder_of,
    review_signature,
    text_digest,
)
from surglavi_hf._release.review_tally import is_edited
from surglavi_hf._review.catalogue import Catalogue
from surglavi_hf._review.states import RowState, row_state

MAX_CAPTION, MAX_SAMPLE = 20_000, 5_000
MARKS = ("accepted", "rejected", "edited", "changed")


class Change(BaseModel):
    """A field that is left out stays as it is, and one that is null goes back to how it was built."""

    model_config = ConfigDict(extra="forbid")

    row: str
    seen: str
    """Digest of the built text that the page shows."""
    verdict: Literal["accepted", "rejected"] | None = None
    caption: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_CAPTION)] | None = None
    span: Span | None = None


class Desk:
    """Not safe for threads: the server lets one request in at a time."""

    def __init__(self, release: Path) -> None:
        self.path, self.folder = release, review_folder_of(release)
        self._undo: list[Entry] = []
        self._load_release()

    def refresh(self) -> None:
        """Follow a rebuild, and decisions that another process has saved."""
        manifest = self.path / MANIFEST
        if not manifest.exists() or file_signature(manifest) != self._release_signature:
            self._load_release()
        elif review_signature(self.folder) != self._review_signature:
            self._load_review()

    def index_of(self, row: str) -> int:
        if row not in self.catalogue.index:
            raise SurgLaViError(f"The release has no row {row!r}. If it was built again, reload the page.")
        return self.catalogue.index[row]

    def flag(self, flag: str) -> Flag:
        if flag not in self.flags:
            raise SurgLaViError(f"The release has no flag {flag!r}. If it was built again, reload the page.")
        return self.flags[flag]

    def state(self, index: int) -> RowState:
        row = self.catalogue.ids[index]
        return row_state(self.catalogue.released(index), self.review.built.get(row), self.review.rows.get(row))

    def flag_state(self, flag: Flag) -> str:
        """open, cleared, confirmed, or removed by the build's own settings."""
        action = self.catalogue.release.manifest.settings.get(
            "flagged_frames" if flag.place == "picture" else "flagged_text", "flag"
        )
        return self.review.flags.get(flag.id) or ("open" if action == "flag" else "removed")

    def duration(self, video: str) -> int | None:
        seconds = self.catalogue.about.get(video, {}).get("duration")
        return round(seconds * 1000) if seconds else None

    @property
    def lost(self) -> list[str]:
        """Rows that have a decision, and are not in the release."""
        return [row for row in self.review.rows if row not in self.catalogue.index]

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def sample_holds(self) -> bool:
        return self.review.sample.drawn_from == self.catalogue.ids_digest

    def decide(self, change: Change) -> None:
        index = self.index_of(change.row)
        old = self.state(index)
        if change.seen != text_digest(old.built.text):
            raise SurgLaViError("A build has changed this row's text since it was shown. Reload the page.")
        if change.caption == "":
            raise SurgLaViError("A caption cannot be empty. To leave the row out, reject it.")
        given = {name: getattr(change, name) for name in change.model_fields_set - {"row"}}
        # A verdict on older text must not pass for one on this text.
        decision = replace(replace(old.decision, verdict=None) if old.changed else old.decision, **given)
        decision = replace(
            decision,
            caption=None if decision.caption == old.built.text.strip() else decision.caption,
            span=None if decision.span == old.built.span else decision.span,
        )
        if decision.span and change.span:
            self._check_span(decision.span, self.catalogue.row(index)["video"])
        if decision.verdict == "accepted":
            self._check_acceptable(RowState(old.built, decision))
        new = decision if decision.verdict or is_edited(decision) else None
        if new != (previous := self.review.rows.get(change.row)):
            self._save(Entry(row=change.row, decision=new), undo=Entry(row=change.row, decision=previous))

    def discard(self, row: str) -> None:
        if row in self.review.rows:
            self._save(Entry(row=row), undo=Entry(row=row, decision=self.review.rows[row]))

    def rule(self, flag: str, ruling: Ruling | None) -> None:
        if ruling != (previous := self.review.flags.get(self.flag(flag).id)):
            self._save(Entry(flag=flag, ruling=ruling), undo=Entry(flag=flag, ruling=previous))

    def draw(self, size: int, anew: bool) -> None:
        """From the rows that the build kept, whatever was decided about them: the sample judges the build."""
        drawn = self.review.sample.rows if self.sample_holds and not anew else []
        kept = self.catalogue.reasons == ""
        for index in (self.catalogue.index[row] for row in self.review.built if row in self.catalogue.index):
            kept[index] = self.state(index).built.reason is None
        kept[[self.catalogue.index[row] for row in drawn]] = False
        pool = np.flatnonzero(kept).tolist()
        if not pool:
            raise SurgLaViError("Every kept row is in the sample already.")
        more = [self.catalogue.ids[index] for index in random.sample(pool, min(size, len(pool)))]
        sample = Sample([*drawn, *more], self.catalogue.ids_digest)
        self._save(Entry(sample=sample), undo=Entry(sample=self.review.sample))

    def undo(self) -> Entry:
        """Take back the latest change that was made here, and return what was saved to do so."""
        if not self._undo:
            raise SurgLaViError("There is nothing to undo.")
        self._save(self._undo[-1])
        return self._undo.pop()

    def _check_span(self, span: Span, video: str) -> None:
        if not 0 <= span.start < span.end:
            raise SurgLaViError("A clip must start at 0:00 or later, and before it ends.")
        if span.end > (self.duration(video) or MAX_HOURS * 3_600_000):
            raise SurgLaViError("A clip cannot end after its video does.")

    def _check_acceptable(self, state: RowState) -> None:
        imported = self.catalogue.release.manifest.origin == "jsonl"
        if imported and state.built.reason == Reason.BAD_FRAMES:
            raise SurgLaViError("This row cannot be restored: one of its frames is missing from the imported folder.")
        if not state.text.strip():
            raise SurgLaViError("This row has no text. Write a caption first, and then restore it.")
        if not imported and not 0 <= state.span.start < state.span.end:
            raise SurgLaViError("This row's times are impossible. Correct them first, and then restore it.")

    def _save(self, entry: Entry, undo: Entry | None = None) -> None:
        index = self.catalogue.index.get(entry.row or "")
        if index is not None:
            entry = entry.model_copy(update={"built": self.state(index).built})
        append_entry(self.folder, entry)
        self._review_signature = review_signature(self.folder)
        self.review.apply(entry)
        self._undo += [undo] if undo else []
        if index is not None:
            self._mark(index)

    def _load_release(self) -> None:
        manifest = self.path / MANIFEST
        signature = file_signature(manifest) if manifest.is_file() else None
        self.catalogue = Catalogue(Release(self.path, read_manifest(self.path)))
        self._load_review()
        self._release_signature = signature

    def _load_review(self) -> None:
        signature = review_signature(self.folder)
        self.review = read_review(self.folder)
        self.flags = {flag.id: flag for flag in read_flags(self.folder)}
        self.flags_of: dict[str, list[Flag]] = defaultdict(list)
        for flag in self.flags.values():
            self.flags_of[flag.video].append(flag)
        # Every row as the next build will write it, in columns, so that a search need not visit each row.
        catalogue = self.catalogue
        self.reasons, self.starts, self.ends = catalogue.reasons.copy(), catalogue.starts.copy(), catalogue.ends.copy()
        self.marks = {name: np.zeros(len(catalogue), bool) for name in MARKS}
        for row in (self.review.built.keys() | self.review.rows.keys()) & catalogue.index.keys():
            self._mark(catalogue.index[row])
        self._review_signature = signature

    def _mark(self, index: int) -> None:
        state = self.state(index)
        self.reasons[index], self.starts[index], self.ends[index] = state.reason or "", state.span.start, state.span.end
        verdict = state.decision.verdict
        accepted = verdict == "accepted" and not state.changed
        values = accepted, verdict == "rejected", is_edited(state.decision), state.changed
        for name, value in zip(MARKS, values, strict=True):
            self.marks[name][index] = value
