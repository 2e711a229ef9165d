"""Ties the lines of the decision log to footage, so that they follow a renamed video and pass to no other."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from surglavi_hf._files import file_signature
from surglavi_hf._release.manifest import MANIFEST, read_manifest

Digests = Mapping[str, str]
"""By video id. The videos of an import have none."""


def released_digests(review_folder: Path) -> Digests:
    """Of the release beside the folder, which is the one that the reviewer sees."""
    release = review_folder.with_suffix("")
    return _read(release, file_signature(release / MANIFEST)) if (release / MANIFEST).is_file() else {}


def footage_of(row: str, digests: Digests) -> str | None:
    return digests.get(row.rsplit(":", 2)[0])


class RowNames:
    def __init__(self, digests: Digests) -> None:
        self._digests, self._names = digests, dict[str, list[str]]()
        for name, digest in digests.items():
            self._names.setdefault(digest, []).append(name)

    def of(self, row: str, footage: str | None) -> Iterable[str]:
        """What a row that was seen in this footage is called now. Copies of a renamed file all get its verdict."""
        if not footage or footage_of(row, self._digests) == footage:
            return [row]
        name, *rest = row.rsplit(":", 2)
        names = self._names.get(footage) or [f"{name} (earlier footage)" if name in self._digests else name]
        return [":".join([now, *rest]) for now in names]


@lru_cache(maxsize=4)
def _read(release: Path, signature: object) -> Digests:
    return {video.id: video.sha256 for video in read_manifest(release).videos if video.sha256}
