"""Which rows a search and its filters leave."""

from collections.abc import Iterable
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from surglavi_hf._release.review_folder import Flag
from surglavi_hf._review.catalogue import Mask
from surglavi_hf._review.desk import Desk

MAX_SEARCH = 200


class Query(BaseModel):
    """An empty field filters nothing."""

    model_config = ConfigDict(extra="forbid")

    words: Annotated[str, Field(max_length=MAX_SEARCH)] = ""
    status: Literal["", "kept", "left_out", "undecided", "accepted", "rejected", "edited", "changed"] = ""
    reason: str = ""
    flag: str = ""
    """any, open, or a kind."""
    video: str = ""
    split: str = ""
    procedure_type: str = ""
    level: str = ""
    sample: bool = False
    """The random sample in its order, in place of the release."""
    after: str = ""
    """The last row of the page before. A count would skip rows once decisions take some out of the filter."""
    through: str = ""
    """A row that the page reaches, unless it is thousands of rows down."""


def in_order(desk: Desk, query: Query) -> NDArray[np.int64]:
    if not query.sample:
        return np.arange(len(desk.catalogue))
    return np.array([desk.catalogue.index[row] for row in desk.review.sample.rows if desk.sample_holds], np.int64)


def matches(desk: Desk, query: Query) -> Mask:
    found = np.ones(len(desk.catalogue), bool)
    for column in ("video", "split", "procedure_type", "level"):
        if value := getattr(query, column):
            found &= desk.catalogue.equals(column, value)
    if query.status:
        found &= _with_status(desk, query.status)
    if query.reason:
        found &= desk.reasons == query.reason
    if query.flag:
        found &= flagged(desk, (f for f in desk.flags.values() if query.flag in ("any", f.kind, desk.flag_state(f))))
    for word in set(query.words.split()):
        found &= _holding(desk, word)
    return found


def flagged(desk: Desk, flags: Iterable[Flag]) -> Mask:
    """A flag on a video's name or title is on all its rows."""
    found = np.zeros(len(desk.catalogue), bool)
    for flag in flags:
        rows = desk.catalogue.videos.get(flag.video, range(0))
        own = slice(rows.start, rows.stop)
        found[own] |= flag.place == "details"
        for span in flag.spans:
            found[own] |= (desk.starts[own] < span.end) & (desk.ends[own] > span.start)
    return found


def _with_status(desk: Desk, status: str) -> Mask:
    if status in ("kept", "left_out"):
        return (desk.reasons == "") == (status == "kept")
    if status == "undecided":
        return ~(desk.marks["accepted"] | desk.marks["rejected"]) | desk.marks["changed"]
    return desk.marks[status]


def _holding(desk: Desk, word: str) -> Mask:
    found = desk.catalogue.holds(word).copy()
    for index in np.flatnonzero(desk.marks["edited"]):
        found[index] |= word.lower() in (desk.review.rows[desk.catalogue.ids[index]].caption or "").lower()
    return found
