"""Clips at three levels from sentences and cuts, and the filters' verdicts on them."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from surglavi_hf._records import LEVELS, Clip, Level, Reason, Sentence, Span, row_id
from surglavi_hf._stages.cut.segment import Cuts
from surglavi_hf._stages.cut.windows import main_source
from surglavi_hf._stages.filters.scenes import Vote


@dataclass(frozen=True)
class Piece:
    """A clip, and which sentences it holds."""

    clip: Clip
    first: int
    stop: int


def make_pieces(video: str, sentences: Sequence[Sentence], cuts: Cuts, levels: Collection[Level]) -> list[Piece]:
    """Fine clips are always made: the picture is judged on them."""
    pieces = []
    for level in (level for level in LEVELS if level in levels or level == "fine"):
        for first, stop in _ranges(sentences, cuts[level]):
            own = sentences[first:stop]
            span, text = Span(own[0].span.start, max(s.span.end for s in own)), " ".join(s.text for s in own)
            pieces.append(
                Piece(Clip(row_id(video, level, span), level, span, text, text, main_source(own)), first, stop)
            )
    return pieces


def _ranges(sentences: Sequence[Sentence], cuts: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Sentences that start together stay together, or two clips could have one span and so one id."""
    starts = [cut for cut in cuts if sentences[cut].span.start > sentences[cut - 1].span.start]
    return pairwise([0, *starts, len(sentences)] if sentences else [])


def with_picture_verdicts(pieces: Sequence[Piece], votes: Mapping[Span, Vote]) -> list[Piece]:
    """A mid or coarse clip goes with the majority of its fine clips. A tie goes to the side that lasts longer."""
    fine = [piece for piece in pieces if piece.clip.level == "fine"]
    firsts = [piece.first for piece in fine]
    judged = []
    for piece in pieces:
        inside = [p.clip.span for p in fine[bisect_left(firsts, piece.first) : bisect_left(firsts, piece.stop)]]
        signs = [1 if votes[span].passed else -1 for span in inside]
        surgical = (sum(signs), sum(sign * span.length for sign, span in zip(signs, inside, strict=True))) > (0, 0)
        score = round(sum(votes[span].share for span in inside) / len(inside), 3)
        judged.append(replace(piece, clip=replace(piece.clip, is_surgical=surgical, surgical_score=score)))
    return judged


def marked(clip: Clip) -> Clip:
    """A filter that did not run has no verdict, and rejects nothing."""
    if clip.is_surgical is False:
        return replace(clip, reason=Reason.NOT_SURGICAL)
    return replace(clip, reason=Reason.NOT_DESCRIPTIVE) if clip.is_descriptive is False else clip
