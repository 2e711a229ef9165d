"""Reading a release, from a folder or from the Hub."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
import pyarrow as pa
import pyarrow.parquet as pq

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._release.draft import Row
from surglavi_hf._release.manifest import CARD, MANIFEST, Manifest, read_manifest


@dataclass(frozen=True)
class Release:
    path: Path
    manifest: Manifest

    @property
    def default_config(self) -> str:
        return next(iter(self.manifest.configs))

    def splits(self, config: str) -> list[str]:
        if config not in self.manifest.configs:
            raise SurgLaViError(f"The release has no config {config!r}, only {', '.join(self.manifest.configs)}.")
        return list(self.manifest.configs[config].splits)

    def files(self, config: str, split: str) -> list[Path]:
        return [self.path / name for name in self.manifest.configs[config].splits[split].files]

    def rows(self, config: str, split: str, columns: list[str] | None = None) -> Iterator[Row]:
        """One row group in memory at a time. An image is a dict with the JPEG under "bytes"."""
        for path in self.files(config, split):
            try:
                with pq.ParquetFile(path) as file:
                    for group in range(file.num_row_groups):
                        yield from file.read_row_group(group, columns).to_pylist()
            except (OSError, pa.ArrowException) as error:
                raise SurgLaViError(f"{path} cannot be read: {error}") from error


def is_hub_id(source: str | Path) -> bool:
    """A name such as lab/ortho, where no such folder exists and none could, since `lab` does not."""
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", Path(source).as_posix())) and not Path(source).parent.exists()


def open_release(source: str | Path, revision: str | None = None, configs: Collection[str] | None = None) -> Release:
    """Of a release on the Hub, only the named configs are downloaded; by default, all files."""
    if not is_hub_id(source):
        return Release(Path(source), read_manifest(Path(source)))
    repo = Path(source).as_posix()
    try:
        path = Path(huggingface_hub.hf_hub_download(repo, MANIFEST, repo_type="dataset", revision=revision)).parent
        manifest = read_manifest(path)
        chosen = (entry for name, entry in manifest.configs.items() if name in (configs or ()))
        names = manifest.files if configs is None else [n for e in chosen for s in e.splits.values() for n in s.files]
        # The snapshot's folder is named after its commit, so all files come from the same one.
        patterns = [re.sub(r"[*?\[]", r"[\g<0>]", name) for name in (CARD, *names)]
        huggingface_hub.snapshot_download(repo, repo_type="dataset", revision=path.name, allow_patterns=patterns)
    except (OSError, ValueError, huggingface_hub.errors.EntryNotFoundError) as error:
        raise SurgLaViError(
            f"{repo} is not a folder here, and no release of that name could be read from the Hub "
            f"({type(error).__name__}). For a private one, log in with `hf auth login`."
        ) from error
    return Release(path, manifest)
