"""The steps that every build from videos starts with: from a file and its transcript to timed sentences."""

from dataclasses import dataclass, replace
from pathlib import Path

from surglavi_hf._models.downloads import model_identity
from surglavi_hf._models.speech import Whisper
from surglavi_hf._models.whisper_files import locate_whisper
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.sound import read_sound
from surglavi_hf._media.timeline import VideoInfo, read_timeline
from surglavi_hf._engine.batch import Batch
from surglavi_hf._engine.job import Context
from surglavi_hf._records import Cue, Sentence, Span, Video
from surglavi_hf._settings import VideoSettings
from surglavi_hf._stages.speech.align import agreement, align
from surglavi_hf._stages.privacy.identifiers import redact
from surglavi_hf._stages.speech.transcribe import transcribe
from surglavi_hf._clock import clock_text
from surglavi_hf._stages.speech.sentences import sentences_from_cues
from surglavi_hf._sources.transcripts.read import is_timed, read_cues, read_passages

# Transcripts of other videos of the same operation reach 0.13; a video's own, heard by the smallest model, 0.87.
_LEAST_AGREEMENT = 0.3
_OVERRUN_SLACK = 500  # ms
_MOST_QUOTED = 5


@dataclass(frozen=True)
class Probe:
    digest: str
    info: VideoInfo
    transcript_digest: str | None


@dataclass(frozen=True)
class Speech:
    words: list[Cue]
    model: dict[str, str]


@dataclass(frozen=True)
class Narration:
    sentences: list[Sentence]
    unspoken: list[str]
    written_end: int | None
    """Where a timed transcript ends, before any clipping."""
    model: dict[str, str] | None


def probe(video: Video, context: Context) -> Probe:
    digest = context.work.digest_of(video.path)
    info = context.work.cached(digest, "probe", None, VideoInfo, lambda: read_timeline(video.path).info)
    return Probe(digest, info, context.work.digest_of(video.transcript) if video.transcript else None)


@dataclass(frozen=True)
class Listen:
    settings: VideoSettings

    def inputs(self, video: Video) -> object:
        if video.transcript and is_timed(video.transcript):
            return None
        return model_identity(self.settings.asr_model), self.settings.language, self.settings.glossary

    def __call__(self, video: Video, context: Context) -> Speech | None:
        if (inputs := self.inputs(video)) is None:
            return None
        found = probe(video, context)
        if not found.info.has_sound:
            lack = f"{video.transcript.name} has no times" if video.transcript else "no transcript"
            raise SurgLaViError(
                f"{video.path.name} has no audio track, and {lack}. Put a timed transcript (SRT, VTT, CSV) beside it."
            )
        return context.work.cached(found.digest, "speech", inputs, Speech, lambda: self._hear(video, found, context))

    def _hear(self, video: Video, found: Probe, context: Context) -> Speech:
        settings = self.settings
        files = context.model(settings.asr_model, lambda: locate_whisper(settings.asr_model))
        whisper = context.model(files, lambda: Whisper(files, settings.language, settings.glossary, context.threads))
        words = transcribe(read_sound(video.path, found.info), whisper, context.set_done)
        return Speech(words, {"name": files.name, "revision": files.revision})


@dataclass(frozen=True)
class Narrate:
    settings: VideoSettings

    def inputs(self, video: Video, found: Probe) -> object:
        kind = video.transcript.suffix.lower() if video.transcript else None
        return found.transcript_digest, kind, self.settings.language, Listen(self.settings).inputs(video)

    def __call__(self, video: Video, context: Context) -> Narration:
        found = probe(video, context)
        inputs = self.inputs(video, found)
        return context.work.cached(found.digest, "sentences", inputs, Narration, lambda: self._make(video, context))

    def _make(self, video: Video, context: Context) -> Narration:
        duration, language = probe(video, context).info.duration, self.settings.language
        speech = Listen(self.settings)(video, context)
        if speech is None:
            assert video.transcript
            cues = read_cues(video.transcript)
            _check_times(video.transcript, video.path, cues, duration)
            sentences = _clipped(sentences_from_cues(cues, "structured", language), duration)
            return Narration(sentences, [], max((cue.span.end for cue in cues), default=None), None)
        passages = read_passages(video.transcript) if video.transcript else []
        if video.transcript and passages and (share := agreement(passages, speech.words)) < _LEAST_AGREEMENT:
            heard = f"{share:.0%} of its words were heard" if speech.words else "no speech was heard at all"
            raise SurgLaViError(
                f"{video.transcript.name} does not match the speech in {video.path.name}: {heard}. "
                "Is it the transcript of another video? Remove it to use speech recognition instead."
            )
        aligned = align(passages, speech.words, language)
        return Narration(_clipped(aligned.sentences, duration), aligned.unspoken, None, speech.model)


@dataclass(frozen=True)
class Spoken:
    """The sentences as they may be published."""

    settings: VideoSettings

    def inputs(self, video: Video, found: Probe) -> object:
        return Narrate(self.settings).inputs(video, found), video.edits.replacements

    def __call__(self, video: Video, context: Context) -> list[Sentence]:
        sentences = Narrate(self.settings)(video, context).sentences
        return [replace(sentence, text=redact(sentence.text, video.edits.replacements)) for sentence in sentences]


def narrate_all(batch: Batch, settings: VideoSettings) -> None:
    """Run the shared steps, and warn of all that the user should know about each video."""
    batch.run("Reading videos", probe)
    batch.durations = {video.id: batch.result(probe, video).info.duration for video in batch.videos}
    batch.run("Recognising speech", Listen(settings), lambda: locate_whisper(settings.asr_model))
    batch.run("Timing sentences", Narrate(settings))
    for video in batch.videos:
        for warning in _warnings(video, batch.result(probe, video).info, batch.result(Narrate(settings), video)):
            batch.reporter.warn(warning)


def _check_times(transcript: Path, video: Path, cues: list[Cue], duration: int) -> None:
    if cues and cues[0].span.start >= duration:
        raise SurgLaViError(
            f"{transcript.name} starts at {clock_text(cues[0].span.start)}, but {video.name} ends at "
            f"{clock_text(duration)}. Is it the transcript of another video, or do its times not start at 0:00?"
        )


def _clipped(sentences: list[Sentence], duration: int) -> list[Sentence]:
    inside = (sentence for sentence in sentences if sentence.span.start < duration)
    return [replace(s, span=Span(s.span.start, min(s.span.end, duration))) for s in inside]


def _warnings(video: Video, info: VideoInfo, narration: Narration) -> list[str]:
    name, end, warnings = video.path.name, clock_text(info.duration), []
    if info.promised_duration:
        promised = clock_text(info.promised_duration)
        warnings.append(f"{name} is truncated: it should last {promised}, but only the part up to {end} is readable.")
    if not video.transcript:
        return warnings if narration.sentences else [*warnings, f"{name} gives no rows: no speech was heard in it."]
    transcript = video.transcript.name
    if narration.written_end and narration.written_end > info.duration + _OVERRUN_SLACK:
        warnings.append(
            f"{transcript} runs to {clock_text(narration.written_end)}, past the end of {name} at {end}. It is clipped."
        )
    if not narration.sentences:
        warnings.append(f"{name} gives no rows: {transcript} is empty.")
    elif not narration.unspoken and all(sentence.source == "whisper" for sentence in narration.sentences):
        warnings.append(f"{transcript} holds no narration, so the text of {name} comes from speech recognition.")
    if unspoken := narration.unspoken:
        quoted = " ".join(f'"{text}"' for text in unspoken[:_MOST_QUOTED])
        more = f" and {len(unspoken) - _MOST_QUOTED} more (see report.json in the work folder)" * (
            len(unspoken) > _MOST_QUOTED
        )
        warnings.append(f"{transcript} has text that was not heard in {name}, and is left out: {quoted}{more}")
    return warnings
