"""Sentences from written passages and from timed cues."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import sentencex

from surglavi_hf._records import Cue, Sentence, Span, TextSource

_LONG_PAUSE = 5000  # ms; ends a sentence whatever the punctuation says
_BREATH = 700  # ms; ends one where there is no punctuation to go by
_LONGEST = 30_000  # ms
_MOST_WORDS = 60
_MOST_BARE_WORDS = 25


def split_sentences(passage: str, language: str) -> list[str]:
    return [text for piece in sentencex.segment(language, passage) if (text := piece.strip())]


def sentences_from_cues(cues: Sequence[Cue], source: TextSource, language: str) -> list[Sentence]:
    """Join cues into sentences, and cut those that hold several. A cut inside a cue gets an interpolated time."""
    text = " ".join(cue.text for cue in cues)
    punctuated = len(re.findall(r"[.!?。](?:\W|$)", text)) * _MOST_WORDS >= len(text.split())
    sentences = []
    for run in _runs(cues, punctuated):
        for pieces in _cut_at_full_stops(run, language):
            for part in _shortened(pieces, _MOST_WORDS if punctuated else _MOST_BARE_WORDS):
                start, end = part[0].span.start, max(piece.span.end for piece in part)
                span = Span(start, max(end, start + 1))
                sentences.append(Sentence(span, " ".join(piece.text for piece in part), source))
    return sorted(sentences, key=lambda sentence: sentence.span.start)


def _runs(cues: Sequence[Cue], punctuated: bool) -> Iterator[Sequence[Cue]]:
    def ends_run(before: Cue, after: Cue) -> bool:
        pause = after.span.start - before.span.end
        if pause >= (_LONG_PAUSE if punctuated else _BREATH):
            return True
        lines = " " in before.text and " " in after.text
        return lines and (before.text == after.text or (not punctuated and after.text[0].isupper()))

    cuts = [index for index, pair in enumerate(pairwise(cues), 1) if ends_run(*pair)]
    return (cues[start:end] for start, end in pairwise([0, *cuts, len(cues)]) if start < end)


def _cut_at_full_stops(cues: Sequence[Cue], language: str) -> Iterator[list[Cue]]:
    text = " ".join(cue.text for cue in cues)
    offsets = list(accumulate((len(cue.text) + 1 for cue in cues), initial=0))
    # The splitter keeps a quotation whole, so one unclosed quote would join all that follows.
    unquoted = re.sub(r"[\"“”«»()\[\]]", " ", text)
    starts = [found["start_index"] for found in sentencex.get_sentence_boundaries(language, unquoted)][1:]
    cuts = sorted({text.rfind(" ", 0, start) + 1 for start in starts} - {0})
    for start, end in pairwise([0, *cuts, len(text) + 1]):
        pieces = []
        for index in range(bisect_right(offsets, start) - 1, bisect_right(offsets, end - 1)):
            cue, low, high = cues[index], max(0, start - offsets[index]), end - 1 - offsets[index]
            high = min(high, len(cue.text))
            times = (cue.span.start + cue.span.length * at // len(cue.text) for at in (low, high))
            pieces.append(Cue(Span(*times), cue.text[low:high]))
        yield pieces


def _shortened(pieces: list[Cue], most_words: int) -> Iterator[list[Cue]]:
    """Cut an overlong sentence at its clearest pauses."""
    pending = [pieces]
    while pending:
        part = pending.pop()
        words = sum(piece.text.count(" ") + 1 for piece in part)
        if len(part) == 1 or (words <= most_words and part[-1].span.end - part[0].span.start <= _LONGEST):
            yield part
            continue
        middle = range(max(1, len(part) // 5), len(part) - len(part) // 5)
        _, cut = max(
            (
                part[at].span.start
                - part[at - 1].span.end
                + 300 * part[at - 1].text.endswith((",", ";", ":"))
                - 100 * abs(at / len(part) - 0.5),
                at,
            )
            for at in middle
        )
        pending += [part[cut:], part[:cut]]
