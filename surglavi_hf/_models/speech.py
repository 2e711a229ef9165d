"""Speech recognition with word times."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import pairwise
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from surglavi_hf import _pulse
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._models.whisper_device import WhisperOnDevice, gpu_problem
from surglavi_hf._models.whisper_files import WhisperFiles, locate_whisper, terms_that_fit
from surglavi_hf._records import Cue, Span
from surglavi_hf._reporter import Reporter

if TYPE_CHECKING:
    from faster_whisper.transcribe import Segment

SAMPLES_PER_MS = 16
LONGEST_CLIP = 29_000  # ms; Whisper hears 30 s at a time
_CLIP_MARGIN = 200  # ms
_CLEAR_VOICE = 0.9  # the voice detector's probability; 0.5 is enough to be listened to

Samples = NDArray[np.float32]


class Recogniser(Protocol):
    def find_speech(self, samples: Samples) -> list[Span]:
        """The stretches of voice, none longer than LONGEST_CLIP."""

    def recognise(self, samples: Samples, speech: Sequence[Span]) -> Iterator[Cue]:
        """The words said in these stretches."""


def prepare_whisper(model: str, reporter: Reporter) -> WhisperFiles:
    """Before the first video: get the model, and try it on the GPU."""
    files = locate_whisper(model)
    if problem := gpu_problem(files):
        reporter.warn(problem)
    return files


class Whisper:
    """faster-whisper behind Silero's voice detection, on a GPU if one works. The model loads at first use."""

    def __init__(self, files: WhisperFiles, language: str, glossary: Sequence[str] = (), threads: int = 0) -> None:
        self._files, self._model = files, WhisperOnDevice(files, threads)
        self._language, self._glossary = language, glossary

    def for_video(self, language: str, glossary: Sequence[str]) -> Self:
        """Another language or glossary on the same loaded model."""
        other = copy(self)
        other._language, other._glossary = language, glossary
        return other

    def find_speech(self, samples: Samples) -> list[Span]:
        return _voice(samples, min_silence_duration_ms=200, max_speech_duration_s=LONGEST_CLIP / 1000)

    def detect_language(self, samples: Samples, speech: Sequence[Span]) -> tuple[str, float]:
        """The language of the first half minute of voice, and the chance that it is English. Takes some `speech`."""
        model = self._model.pipeline.model
        if not model.model.is_multilingual:
            return "en", 1.0
        voice = np.concatenate([samples[span.start * SAMPLES_PER_MS : span.end * SAMPLES_PER_MS] for span in speech])
        chances = dict(model.detect_language(voice)[2])
        return max(chances.keys() - {"la"}, key=chances.__getitem__), chances["en"]  # anatomy sounds like Latin

    def recognise(self, samples: Samples, speech: Sequence[Span]) -> Iterator[Cue]:
        clips = _clips(speech, len(samples) // SAMPLES_PER_MS)
        reached = -1.0
        while remaining := [clip for clip in clips if clip.start > reached]:
            try:
                for segment in self._segments(samples, remaining):
                    _pulse.beat()
                    reached = 1000 * segment.start + 1
                    if not _is_invented(segment, samples):
                        yield from _whole_words([(w.word, Span.from_seconds(w.start, w.end)) for w in segment.words])
            except RuntimeError as error:
                self._model.leave_gpu(error)
            else:
                return

    def _segments(self, samples: Samples, clips: Sequence[Span]) -> "Iterable[Segment]":
        pipeline = self._model.pipeline
        if self._language not in pipeline.model.supported_languages:
            raise SurgLaViError(f"The speech model {self._files.name} does not know the language {self._language!r}.")
        pipeline.last_speech_timestamp = 0.0
        segments, _ = pipeline.transcribe(
            samples,
            language=self._language,
            clip_timestamps=[{"start": clip.start / 1000, "end": clip.end / 1000} for clip in clips],
            word_timestamps=True,
            hotwords=", ".join(terms_that_fit(self._files, self._glossary)) or None,
            batch_size=16 if self._model.on_gpu else 4,
        )
        return segments


def _voice(samples: Samples, **options: float) -> list[Span]:
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    found = get_speech_timestamps(samples, VadOptions(speech_pad_ms=0, **options))
    return [Span(part["start"] // SAMPLES_PER_MS, part["end"] // SAMPLES_PER_MS) for part in found]


def _is_invented(segment: "Segment", samples: Samples) -> bool:
    """Whisper's own rule: it is unsure of the words, and there is probably no speech.

    large-v3-turbo puts the chance of no speech at about 1e-10 whatever it hears. Then the voice detector is asked.
    """
    if segment.avg_logprob > -1:
        return False
    if segment.no_speech_prob > 1e-6:
        return segment.no_speech_prob >= 0.6
    span = Span.from_seconds(max(0, segment.start - 0.5), segment.end + 0.5)
    return not _voice(samples[span.start * SAMPLES_PER_MS : span.end * SAMPLES_PER_MS], threshold=_CLEAR_VOICE)


def _clips(speech: Sequence[Span], duration: int) -> list[Span]:
    """Join stretches of voice into clips for the model, ending each at the longest pause in its second half."""
    groups, first = [], 0
    while first < len(speech):
        ends: list[tuple[int, int]] = []
        for last in range(first, len(speech)):
            length = speech[last].end - speech[first].start
            if ends and length > LONGEST_CLIP:
                break
            pause = speech[last + 1].start - speech[last].end if last + 1 < len(speech) else duration + LONGEST_CLIP
            ends.append((pause if length > LONGEST_CLIP / 2 else 0, last))
        _, last = max(ends)
        groups.append(Span(speech[first].start, speech[last].end))
        first = last + 1
    middles = [0, *((a.end + b.start) // 2 for a, b in pairwise(groups)), duration]
    return [
        Span(max(low, group.start - _CLIP_MARGIN), min(high, group.end + _CLIP_MARGIN))
        for group, low, high in zip(groups, middles, middles[1:], strict=False)
    ]


def _whole_words(pieces: list[tuple[str, Span]]) -> list[Cue]:
    """Whisper times "mid" and "-axillary", or "2" and ".5", apart. Only a leading space starts a word."""
    words: list[Cue] = []
    for text, span in pieces:
        if words and not text.startswith(" ") and text.isascii():
            words[-1] = Cue(Span(words[-1].span.start, span.end), words[-1].text + text)
        elif text.strip():
            words.append(Cue(span, text.strip()))
    return words
