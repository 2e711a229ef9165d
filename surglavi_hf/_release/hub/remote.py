"""A dataset repository on the Hub: what it holds, and commits that happen exactly once."""

import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError, RevisionNotFoundError
from huggingface_hub.hf_api import RepoFile

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._release.hub.bundle import Payload
from surglavi_hf._reporter import Reporter

_ATTEMPTS = 7
_FIRST_WAIT = 1.0  # seconds, doubled each time
_LONGEST_WAIT = 300

T = TypeVar("T")


@dataclass(frozen=True)
class Snapshot:
    commit: str
    private: bool
    gated: bool
    files: dict[str, RepoFile]

    def holds(self, name: str, payload: Payload) -> bool:
        file = self.files.get(name)
        if file is None or file.size != payload.size:
            return False
        return file.lfs.sha256 == payload.sha256 if file.lfs else file.blob_id == payload.git_blob_id()


class Remote:
    def __init__(self, repo_id: str, reporter: Reporter) -> None:
        if not get_token():
            raise SurgLaViError("No Hub token was found: run `hf auth login`, or set HF_TOKEN.")
        self.id, self._api, self._reporter = repo_id, HfApi(), reporter
        self._where: dict[str, Any] = {"repo_id": repo_id, "repo_type": "dataset"}

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn the client's errors into one sentence each."""
        try:
            yield
        except SurgLaViError:
            raise
        except Exception as error:
            status = _status(error)
            if status == 401:
                raise SurgLaViError("The Hub does not accept your token: run `hf auth login` again.") from error
            if status in (403, 404):
                raise SurgLaViError(
                    f"Your token may not write to {self.id}: use one with write permission for that namespace."
                ) from error
            if status or _is_passing(error) or isinstance(error, ValueError | RuntimeError):
                cause = getattr(error, "server_message", None) or error
                raise SurgLaViError(
                    f"The push to {self.id} stopped: {cause}. The same command goes on from there."
                ) from error
            raise

    def snapshot(self, revision: str | None = None) -> Snapshot | None:
        """None if there is no such repository or revision."""
        try:
            info = self._retrying(lambda: self._api.dataset_info(self.id, revision=revision))
        except (RepositoryNotFoundError, RevisionNotFoundError):
            return None
        assert info.sha
        tree = self._retrying(lambda: list(self._api.list_repo_tree(recursive=True, revision=info.sha, **self._where)))
        files = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
        return Snapshot(info.sha, bool(info.private), bool(info.gated), files)

    def current(self, revision: str | None = None) -> Snapshot:
        if snapshot := self.snapshot(revision):
            return snapshot
        raise SurgLaViError(f"{self.id} cannot be read with your token, or was deleted during the push.")

    def read_json(self, name: str, commit: str) -> Any:
        with TemporaryDirectory() as cache:
            path = self._retrying(
                lambda: self._api.hf_hub_download(filename=name, revision=commit, cache_dir=cache, **self._where)
            )
            try:
                return json.loads(Path(path).read_bytes())
            except ValueError as error:
                raise SurgLaViError(f"{name} in {self.id} is damaged: {error}.") from error

    def create(self, private: bool) -> None:
        self._retrying(lambda: self._api.create_repo(private=private, exist_ok=True, **self._where))

    def gate(self) -> None:
        self._retrying(lambda: self._api.update_repo_settings(gated="manual", **self._where))

    def tag(self, tag: str, commit: str) -> None:
        self._retrying(lambda: self._api.create_tag(tag=tag, revision=commit, exist_ok=True, **self._where))

    def commit(self, parent: Snapshot, add: Mapping[str, Payload], delete: Collection[str], message: str) -> Snapshot:
        """Commit on top of `parent` and of nothing else."""
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, payload.source) for name, payload in add.items()),
            *(CommitOperationDelete(name, is_folder=False) for name in delete),
        ]
        tried = False

        def attempt() -> Snapshot:
            nonlocal tried
            # An error may come after the Hub has made the commit, so look before sending it again.
            if tried and (now := self.current()).commit != parent.commit:
                return self._if_ours(now, parent, add, delete)
            tried = True
            try:
                done = self._api.create_commit(
                    operations=operations, commit_message=message, parent_commit=parent.commit, **self._where
                )
            except HfHubHTTPError as error:
                if _status(error) not in (409, 412):
                    raise
                return self._if_ours(self.current(), parent, add, delete)
            return self.current(done.oid)

        return self._retrying(attempt)

    def _if_ours(
        self, now: Snapshot, parent: Snapshot, add: Mapping[str, Payload], delete: Collection[str]
    ) -> Snapshot:
        def others(snapshot: Snapshot, touched: Collection[str]) -> dict[str, str]:
            # The Hub itself adds lines to .gitattributes when a large file arrives.
            return {n: f.blob_id for n, f in snapshot.files.items() if n not in touched and n != ".gitattributes"}

        if all(now.holds(*item) for item in add.items()) and others(now, add) == others(parent, {*add, *delete}):
            return now
        raise SurgLaViError(f"Someone else changed {self.id} during the push. Look at their change, then push again.")

    def _retrying(self, call: Callable[[], T]) -> T:
        for number in range(_ATTEMPTS - 1):
            try:
                return call()
            except Exception as error:
                if not _is_passing(error):
                    raise
                asked = error.response.headers.get("Retry-After", "") if isinstance(error, HfHubHTTPError) else ""
                wait = min(float(asked) if asked.isdigit() else _FIRST_WAIT * 2**number, _LONGEST_WAIT)
                self._reporter.warn(f"The Hub failed ({_status(error) or 'no answer'}). Trying again in {wait:g} s.")
                time.sleep(wait)
        return call()


def _status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, HfHubHTTPError) else None


def _is_passing(error: Exception) -> bool:
    if status := _status(error):
        return status == 429 or status >= 500
    # By name, since versions of the client use different HTTP packages.
    return any(kind.__name__ == "TransportError" for kind in type(error).__mro__)
