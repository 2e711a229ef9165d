"""`surglavi-hf withdraw`."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from surglavi_hf._cli.console import say, show_error
from surglavi_hf._cli.hub import Switch


def withdraw(
    release: Path,
    /,
    *videos: str,
    repo: str | None = None,
    dry_run: Switch = False,
    yes: Switch = False,
    erase_history: Switch = False,
    work: Path | None = None,
    also: tuple[Path, ...] = (),
    templates: Path | None = None,
) -> int:
    """Erase videos from a release and from all that was made with it, and keep them out of later builds.

    Parameters
    ----------
    release
        The release folder.
    videos
        Each is an id, a file or a group. Put -- before a name that starts with a hyphen.
    repo
        Also push the cleaned release to this repository, and erase the videos from its history. This cannot be undone.
    dry_run
        List what would be erased, and change nothing.
    yes
        Do not ask about this machine. Where there is no terminal to ask on, it also confirms the --repo that you named.
    erase_history
        Do not ask about the history of --repo.
    work
        The build's work folder, if it is not on record and not RELEASE.work.
    also
        An export, a folder of small copies, an index or a review folder that is not on record. May be repeated.
    templates
        The folder of card templates with which the release was built.
    """
    from surglavi_hf._api.withdraw import withdraw

    if erase_history and not repo:
        show_error("--erase-history needs --repo, which names the repository.")
        return 2
    run = partial(withdraw, release, *videos, work=work, also=also, templates=templates)
    plan = run(repo_id=repo, dry_run=True)
    _show("To withdraw:", plan.videos)
    _show("To erase on this machine:", plan.erased)
    _show(f"To do on the Hub, in {repo}:", plan.on_hub)
    for note in plan.notes:
        say(note)
    for failure in plan.failures:
        say(failure, "warning", "bold yellow")
    if dry_run:
        _show("Out of reach:", plan.out_of_reach)
        say("This was a dry run: nothing was erased.")
        return 0
    if not yes and _answer("Erase this from this machine? It cannot be undone. [y/N]").lower() not in ("y", "yes"):
        show_error("Not confirmed, so nothing was erased. A script confirms with --yes.")
        return 2
    on_hub = bool(repo and (erase_history or _confirms_history(repo, yes)))

    result = run(repo_id=repo if on_hub else None, erase_history=on_hub)
    for note in (note for note in result.notes if note not in plan.notes):
        say(note, "warning", "bold yellow")
    _show(f"Done in {repo}:", result.on_hub)
    failures = [*result.failures, *([f"Not confirmed, so {repo} is as it was."] if repo and not on_hub else [])]
    for failure in failures:
        show_error(failure)
    say("The withdrawal is not finished. Run the same command again." if failures else "Withdrawn.")
    _show("Out of reach, and for you to see to:", result.out_of_reach)
    return 1 if failures else 0


def _confirms_history(repo: str, yes: bool) -> bool:
    """A person is asked even after --yes. A script's input is not read then, as it may be its list of videos."""
    if yes and not (sys.stdin and sys.stdin.isatty()):
        say(f"There is no terminal to ask on, so --repo {repo} with --yes confirms erasing its history.")
        return True
    question = f"Erasing the history of {repo} cannot be undone either. To confirm, type the repository's name:"
    return _answer(question) == repo


def _show(heading: str, lines: Sequence[str]) -> None:
    if lines:
        say("\n  ".join([heading, *lines]))


def _answer(question: str) -> str:
    """Empty if nobody is there to give one."""
    say(question)
    try:
        return sys.stdin.readline().strip() if sys.stdin else ""
    except OSError:
        return ""
