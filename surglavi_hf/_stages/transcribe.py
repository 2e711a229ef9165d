"""From a video's sound to timed words."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from surglavi_hf._backends.speech import LONGEST_CLIP, SAMPLES_PER_MS, Recogniser, Samples
from surglavi_hf._records import Cue, Span
from surglavi_hf._reporter import SetDone

_BLOCK = 600_000  # ms of sound in memory at a time


def transcribe(
    sound: Iterable[Samples], recogniser: Recogniser, set_done: SetDone = lambda done: None, block: int = _BLOCK
) -> list[Cue]:
    words: list[Cue] = []
    offset, carried = 0, np.zeros(0, np.float32)
    for fresh, is_last in _blocks(sound, block * SAMPLES_PER_MS):
        samples = np.concatenate([carried, fresh])
        speech = recogniser.find_speech(samples)
        cut = len(samples) // SAMPLES_PER_MS
        if not is_last:
            cut = _quiet_point(speech, cut)
            speech = [span for span in speech if span.end <= cut]
        for word in recogniser.recognise(samples[: cut * SAMPLES_PER_MS], speech):
            span = _within_speech(word.span, speech)
            start = max(offset + span.start, words[-1].span.end if words else 0)
            words.append(Cue(Span(start, max(start, offset + span.end)), word.text))
            set_done(words[-1].span.end)
        offset, carried = offset + cut, samples[cut * SAMPLES_PER_MS :]
    return words


def _blocks(sound: Iterable[Samples], size: int) -> Iterator[tuple[Samples, bool]]:
    pieces, length = [np.zeros(0, np.float32)], 0
    for piece in sound:
        if length >= size:
            yield np.concatenate(pieces), False
            pieces, length = [], 0
        pieces.append(piece)
        length += len(piece)
    yield np.concatenate(pieces), True


def _quiet_point(speech: Sequence[Span], end: int) -> int:
    """The middle of the longest pause near the end of a block. What follows it waits for the next block."""
    since = max(0, end - 2 * LONGEST_CLIP)
    late = [span for span in speech if span.end > since]
    pauses = [
        Span(start, stop)
        for start, stop in zip([since, *(s.end for s in late)], [*(s.start for s in late), end], strict=True)
    ]
    pause = max(pauses, key=lambda span: span.length)
    return (pause.start + pause.end) // 2


def _within_speech(word: Span, speech: Sequence[Span]) -> Span:
    """Whisper gives a pause to the word beside it. The voice detector knows better where the word begins and ends."""
    index = bisect_right(speech, word.end, key=lambda span: span.start)
    near = speech[max(0, index - 4) : index + 1]
    home = max(near, key=lambda span: min(span.end, word.end) - max(span.start, word.start))
    start, end = (min(max(time, home.start), home.end) for time in (word.start, word.end))
    return Span(start, end)
