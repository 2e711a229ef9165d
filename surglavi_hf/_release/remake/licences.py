"""Which licence a merged release may have."""

import re
from collections.abc import Mapping

from surglavi_hf._errors import SurgLaViError

_PUBLIC_DOMAIN = {"cc0-1.0", "pddl", "unlicense"}
# These ask only for credit or a notice, which the card keeps. Each can stand for those before it.
_PERMISSIVE = ("mit", "bsd-2-clause", "bsd-3-clause", "apache-2.0", "cdla-permissive-2.0", "odc-by")
_CREATIVE_COMMONS = re.compile(r"cc-by(?P<nc>-nc)?(?:(?P<sa>-sa)|(?P<nd>-nd))?-(?P<version>[234]\.\d)")


def merged_licence(licences: Mapping[str, str | None], wanted: str | None) -> str | None:
    """`licences` is by release. `wanted` also stands for those that state none, which only their owner can grant."""
    stated = {name: licence for name, licence in licences.items() if licence}
    if not wanted and stated and len(stated) < len(licences):
        raise SurgLaViError(
            f"{min(licences.keys() - stated.keys())} states no licence, so it grants no reuse. "
            "If it is yours, give the merged release one with --license."
        )
    if len(set(stated.values())) > 1 and (fixed := [name for name, licence in stated.items() if "-nd-" in licence]):
        raise SurgLaViError(f"{fixed[0]} is {stated[fixed[0]]}, which allows no adapted version, so it is not merged.")
    candidates = [wanted] if wanted else sorted(set(stated.values()))
    for candidate in candidates:
        if not any(_conflict(licence, candidate) for licence in stated.values()):
            return candidate
    if not candidates:
        return None
    causes = (
        f"Not {candidate}: {name} is {licence}, which {conflict}."
        for candidate in candidates
        for name, licence in stated.items()
        if (conflict := _conflict(licence, candidate))
    )
    raise SurgLaViError("\n".join(["No licence satisfies all of these releases, so they are not merged.", *causes]))


def _conflict(licence: str, result: str) -> str | None:
    """Why a dataset that holds data under `licence` cannot be under `result`."""
    ours, theirs = _CREATIVE_COMMONS.fullmatch(licence), _CREATIVE_COMMONS.fullmatch(result)
    if licence in _PUBLIC_DOMAIN or licence == result:
        return None
    if licence in _PERMISSIVE:
        stricter = theirs or result in _PERMISSIVE[_PERMISSIVE.index(licence) :]
        return None if stricter else "asks that its notice is kept"
    if not ours:
        return "has terms that cannot be compared with another licence's"
    if ours["nd"]:
        return "allows no adapted version"
    if not theirs or theirs["version"] < ours["version"]:
        return "asks for credit on its own terms, or those of a later version"
    if ours["nc"] and not theirs["nc"]:
        return "forbids commercial use"
    if ours["sa"] and (not theirs["sa"] or theirs["nc"] != ours["nc"]):
        return "asks that what is made from it has the same licence"
    return None
