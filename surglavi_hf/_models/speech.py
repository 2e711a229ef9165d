"""Speech recognition with word times."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from surglavi_hf import _pulse
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._models.whisper_files import WhisperFiles
from surglavi_hf._records import Cue, Span

if TYPE_CHECKING:
    from faster_whisper import BatchedInferencePipeline

SAMPLES_PER_MS = 16
LONGEST_CLIP = 29_000  # ms; Whisper hears 30 s at a time
_CLIP_MARGIN = 200  # ms

Samples = NDArray[np.float32]


class Recogniser(Protocol):
    def find_speech(self, samples: Samples) -> list[Span]:
        """The stretches of voice, none longer than LONGEST_CLIP."""

    def recognise(self, samples: Samples, speech: Sequence[Span]) -> Iterator[Cue]:
        """The words said in these stretches."""


class Whisper:
    """faster-whisper behind Silero's voice detection, on a GPU if there is one. The model loads at first use."""

    def __init__(self, files: WhisperFiles, language: str, glossary: Sequence[str] = (), threads: int = 0) -> None:
        self._files, self._language, self._glossary, self._threads = files, language, ", ".join(glossary), threads

    def find_speech(self, samples: Samples) -> list[Span]:
        from faster_whisper.vad import VadOptions, get_speech_timestamps

        options = VadOptions(min_silence_duration_ms=200, speech_pad_ms=0, max_speech_duration_s=LONGEST_CLIP / 1000)
        found = get_speech_timestamps(samples, options)
        return [Span(part["start"] // SAMPLES_PER_MS, part["end"] // SAMPLES_PER_MS) for part in found]

    def recognise(self, samples: Samples, speech: Sequence[Span]) -> Iterator[Cue]:
        if not speech:
            return
        clips = _clips(speech, len(samples) // SAMPLES_PER_MS)
        self._pipeline.last_speech_timestamp = 0.0
        try:
            segments, _ = self._pipeline.transcribe(
                samples,
                language=self._language,
                clip_timestamps=[{"start": clip.start / 1000, "end": clip.end / 1000} for clip in clips],
                word_timestamps=True,
                hotwords=self._glossary or None,
                batch_size=16 if self._pipeline.model.model.device == "cuda" else 4,
            )
            for segment in segments:
                _pulse.beat()
                if segment.no_speech_prob < 0.6 or segment.avg_logprob > -1:  # Whisper's own rule for silence
                    yield from _whole_words([(w.word, Span.from_seconds(w.start, w.end)) for w in segment.words])
        except RuntimeError as error:
            raise SurgLaViError(
                f"The speech model failed: {error}. If the GPU is the cause, set CUDA_VISIBLE_DEVICES=-1."
            ) from error

    @cached_property
    def _pipeline(self) -> "BatchedInferencePipeline":
        from faster_whisper import BatchedInferencePipeline, WhisperModel

        try:
            model = WhisperModel(str(self._files.folder), device="auto", compute_type="auto", cpu_threads=self._threads)
        except (RuntimeError, ValueError) as error:
            raise SurgLaViError(f"The speech model {self._files.name} cannot be loaded: {error}") from error
        if self._language not in model.supported_languages:
            raise SurgLaViError(f"The speech model {self._files.name} does not know the language {self._language!r}.")
        return BatchedInferencePipeline(model)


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
