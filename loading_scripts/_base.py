"""What the Builders share. Their rows go to `as_dataset` and to a release folder from one source."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import datasets

from surglavi_hf._engine.work import WorkFolder
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._files import local_path, value_digest
from surglavi_hf._release.card import check_templates
from surglavi_hf._release.draft import Draft, Row
from surglavi_hf._release.folder import check_destination
from surglavi_hf._release.manifest import Manifest
from surglavi_hf._release.review_folder import Review, read_review, review_folder_of, save_flags
from surglavi_hf._release.schema import Config
from surglavi_hf._release.splits import SPLITS
from surglavi_hf._release.write import require_rows, write_release
from surglavi_hf._reporter import Reporter
from surglavi_hf._version import VERSION

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class BuildResult:
    """What `write_release` did."""

    path: Path
    rows: dict[str, dict[str, int]]
    """By config and split."""
    dropped: dict[str, int]
    """By reason."""
    failures: list[str]
    """A message for each video that is missing from the release."""


class ReleaseBuilder(datasets.GeneratorBasedBuilder):
    _KIND: ClassVar[str]

    def __init__(
        self, config_name: str | None, configs: list[Config], source: Path, work: WorkFolder, inputs: object
    ) -> None:
        """`inputs` is all that the rows depend on. It keys the Arrow cache, which would otherwise serve old rows."""
        names = [config.name for config in configs]
        if config_name not in (None, *names):
            raise SurgLaViError(f"There is no config {config_name!r}. Choose from {', '.join(names)}.")
        self._config = configs[names.index(config_name or names[0])]
        self._source, self._work, self._reporter = source, work, Reporter()
        self._review_folder: Path | None = None
        super().__init__(
            cache_dir=str(work.root / "builder"),
            dataset_name=self._KIND,
            config_name=self._config.name,
            hash=value_digest(VERSION, inputs)[:16],
        )

    def write_release(self, out: StrPath, *, templates: StrPath | None = None) -> BuildResult:
        """Write all configs, the manifest and the card to the folder `out`, in place of any release there.

        `templates` is a folder of Jinja files that replace the card's own. Decisions made in `surglavi-hf review`
        on `out` are applied.
        """
        out, templates = local_path(out), local_path(templates) if templates else None
        if templates:
            check_templates(templates, self._KIND)
        if previous := check_destination(out, self._source, self._work.root):
            self._follow(previous)
        self._review_folder = review_folder_of(out)
        self.__dict__.pop("_draft", None)  # the reviewer may have decided more since it was made
        manifest = write_release(self._draft, out, self._reporter, templates)
        save_flags(self._review_folder, self._draft.flags)
        rows = {name: {split: part.rows for split, part in c.splits.items()} for name, c in manifest.configs.items()}
        return BuildResult(out, rows, manifest.dropped, [failure.message for failure in self._draft.failures])

    def _review(self) -> Review:
        return read_review(self._review_folder) if self._review_folder else Review()

    def _make_draft(self) -> Draft:
        raise NotImplementedError

    def _follow(self, previous: Manifest) -> None:
        """Take over from the release that is about to be replaced."""

    @cached_property
    def _draft(self) -> Draft:
        return self._make_draft()

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=self._config.summary, features=self._config.features)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        require_rows(self._draft)
        for failure in self._draft.failures:
            self._reporter.warn(failure.message)
        filled = [split for split in SPLITS if list(islice(self._draft.rows(self._config.name, split), 1))]
        return [datasets.SplitGenerator(name=split, gen_kwargs={"split": split}) for split in filled]

    def _generate_examples(self, split: str) -> Iterator[tuple[int, Row]]:
        yield from enumerate(self._draft.rows(self._config.name, split))
