"""Timed transcripts as recognisers and spreadsheets write them: JSON segments, and start, end, text tables."""

import json
import re
from pathlib import Path
from statistics import median
from typing import Any

from surglavi_hf._clock import parse_span
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Cue, Span
from surglavi_hf._sources.plain_text import read_text
from surglavi_hf._sources.table import read_table
from surglavi_hf._sources.transcripts.markup import spoken_part
from surglavi_hf._sources.transcripts.words import words_of

_COLUMNS = {
    **dict.fromkeys(["start_time", "starttime", "t_start", "begin", "start_(s)"], "start"),
    **dict.fromkeys(["end_time", "endtime", "t_end", "stop", "end_(s)"], "end"),
    **dict.fromkeys(["narration", "transcript"], "text"),
}
_SLOWEST_WORD = 20_000  # ms; text as slow as this has its times in another unit


def read_segment_table(path: Path) -> list[Cue]:
    rows = [row for row in read_table(path, ("start", "end", "text"), _COLUMNS, "text") if row.cells["text"]]
    cues = [
        Cue(parse_span(row.cells["start"], row.cells["end"], f"{path.name}, line {row.line}"), text)
        for row, text in zip(rows, spoken_part([row.cells["text"] for row in rows]), strict=True)
    ]
    pace = median([cue.span.length / len(cue.text.split()) for cue in cues if cue.text] or [0])
    times = [row.cells[column] for row in rows for column in ("start", "end")]
    # Whisper and whisper.cpp write whole milliseconds under the same headings.
    if pace > 2 * _SLOWEST_WORD and all(re.fullmatch(r"\d+(\.0+)?", time) for time in times):
        return [Cue(Span(cue.span.start // 1000, cue.span.end // 1000), cue.text) for cue in cues]
    if pace > _SLOWEST_WORD / 2 and all(re.fullmatch(r"\d+:\d\d:00", time) for time in times):
        raise SurgLaViError(
            f"{path.name} has times such as {times[-1]}, which look like minutes:seconds that a spreadsheet took for "
            "hours:minutes. Write them as seconds, or as 0:minutes:seconds."
        )
    return cues


def read_segment_json(path: Path) -> list[Cue]:
    """Whisper, WhisperX, whisper-timestamped and the OpenAI API. Word times are used where they are given."""
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise SurgLaViError(f"{path.name} is not valid JSON: {error}.") from error
    segments = _fields(document).get("segments", document)
    if not isinstance(segments, list):
        raise SurgLaViError(f'{path.name} has no list of "segments", so it is not Whisper or WhisperX output.')
    segments = [_fields(segment) for segment in segments]
    for number, segment in enumerate(segments, 1):
        if not isinstance(segment.get("text"), str) or segment.get("start") is None or segment.get("end") is None:
            raise SurgLaViError(f'{path.name}, segment {number}, lacks one of "start", "end" and "text".')
    cues = []
    for number, (segment, text) in enumerate(zip(segments, spoken_part([s["text"] for s in segments]), strict=True), 1):
        where = f"{path.name}, segment {number}"
        whole = Cue(parse_span(segment["start"], segment["end"], where), text)
        words = _word_cues(segment.get("words"), whole.span, where)
        # People correct a segment's text and leave its words as they were.
        cues += words if words_of(" ".join(word.text for word in words)) == words_of(text) else [whole]
    return cues


def _fields(value: Any) -> dict[str, Any]:
    return {key.strip().casefold(): item for key, item in value.items()} if isinstance(value, dict) else {}


def _word_cues(words: Any, segment: Span, where: str) -> list[Cue]:
    """WhisperX gives no times to numerals. Such a word fills the gap between its neighbours."""
    cues: list[Cue] = []
    waiting: list[str] = []
    for word in map(_fields, words if isinstance(words, list) else []):
        text = str(word.get("word", word.get("text", ""))).strip()
        if word.get("start") is None or word.get("end") is None:
            waiting.append(text)
            continue
        span = parse_span(word["start"], word["end"], where)
        if waiting:
            since = cues[-1].span.end if cues else segment.start
            cues.append(Cue(Span(min(since, span.start), span.start), " ".join(waiting)))
            waiting = []
        cues.append(Cue(span, text))
    if waiting:
        since = cues[-1].span.end if cues else segment.start
        cues.append(Cue(Span(since, max(since, segment.end)), " ".join(waiting)))
    return cues
