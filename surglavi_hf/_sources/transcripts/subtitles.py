"""SRT and WebVTT, including YouTube's rolling captions.

Cues are found by their timing lines. Subtitle libraries go by blank lines, which YouTube both puts inside cues and
leaves out between them.
"""

import html
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from surglavi_hf._clock import parse_seconds, parse_span
from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Cue, Span
from surglavi_hf._sources.plain_text import read_text
from surglavi_hf._sources.transcripts.markup import spoken_part

_TIMING = re.compile(r"\s*(\d[\d:.,]*)\s*-->\s*(\S*)")
_INLINE_TIME = re.compile(r"<((?:\d+:)?\d\d:\d\d\.\d{3})>")
# Only these are tags: "<5 mm" is speech.
_TAG = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[. ][^<>]{0,200})?>|\{\\[^{}]{0,200}\}", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_NOT_CUE_TEXT = re.compile(r"(NOTE|STYLE|REGION|WEBVTT)\b")
_INSTANT = 50  # ms
_LONGEST_WORD = 1000  # ms; a rolling line stays up until the next begins, however long the pause


@dataclass(frozen=True)
class _Block:
    span: Span
    lines: list[str]


def read_subtitles(path: Path) -> list[Cue]:
    blocks = _read_blocks(path)
    if _is_rolling(blocks):
        return _unroll(blocks)
    lines = iter(spoken_part([_plain(line) for block in blocks for line in block.lines]))
    return [Cue(block.span, " ".join(next(lines).removeprefix("- ") for _ in block.lines)) for block in blocks]


def _read_blocks(path: Path) -> list[_Block]:
    lines = read_text(path).split("\n")
    timings = [(number, match) for number, line in enumerate(lines) if (match := _TIMING.match(line))]
    content = "".join(lines).strip()
    if not timings and content and not content.upper().startswith("WEBVTT"):
        raise SurgLaViError(f"{path.name} has no line like '00:00:01,000 --> 00:00:04,000', so it holds no subtitles.")
    numbered = bool(timings) and timings[0][0] > 0 and lines[timings[0][0] - 1].strip().isdigit()
    blocks = []
    for (number, match), following in zip(timings, [*(n for n, _ in timings[1:]), None], strict=False):
        body = lines[number + 1 : following]
        if following is not None and len(body) > 1:
            is_label = not body[-2].strip(" " if numbered else "") or (numbered and body[-1].strip().isdigit())
            body = body[:-1] if is_label else body
        elif following is not None and numbered and body and body[0].strip().isdigit():
            body = []
        paragraphs = [part.strip() for part in "\n".join(body).split("\n\n")]
        text = "\n".join(part for index, part in enumerate(paragraphs) if not (index and _NOT_CUE_TEXT.match(part)))
        if "-->" in text and re.search(r"\d:\d\d.{0,8}-->", text):
            raise SurgLaViError(f"{path.name}: a timing line below line {number + 1} is not well formed.")
        span = parse_span(match[1], match[2], f"{path.name}, line {number + 1}")
        blocks.append(_Block(span, [line for line in _BREAK.sub("\n", text).split("\n") if _plain(line)]))
    return blocks


def _plain(line: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", _INLINE_TIME.sub("", line))).split())


def _is_rolling(blocks: list[_Block]) -> bool:
    """Whether cues, as a rule, start with the last line of the cue before."""
    pairs = [(a, b) for a, b in pairwise(blocks) if a.lines and b.lines]
    carried = [b for a, b in pairs if _plain(a.lines[-1]) == _plain(b.lines[0])]
    telling = any(len(block.lines) > 1 or block.span.length <= _INSTANT for block in carried)
    return telling and 2 * len(carried) >= len(pairs)


def _unroll(blocks: list[_Block]) -> list[Cue]:
    cues: list[Cue] = []
    on_screen, written_until = "", None
    for block in blocks:
        lines = block.lines
        if lines and _plain(lines[0]) == on_screen and not _INLINE_TIME.search(lines[0]):
            # Alone in its cue, the old line is a leftover only right after it was written. Later, it was said again.
            follows = written_until is not None and block.span.start - written_until <= _INSTANT
            if len(lines) > 1 or follows or block.span.length <= _INSTANT:
                lines = lines[1:]
        on_screen = _plain(block.lines[-1]) if block.lines else ""
        written_until = block.span.end if lines else None
        cues += _timed_words(block.span, " ".join(lines))
    return cues


def _timed_words(span: Span, line: str) -> list[Cue]:
    parts = _INLINE_TIME.split(line)
    starts = [span.start, *(round(parse_seconds(time, "") * 1000) for time in parts[1::2])]
    texts = spoken_part([_plain(part) for part in parts[::2]])
    return [
        Cue(Span(start, max(start, min(end, start + _LONGEST_WORD * len(text.split())))), text)
        for start, end, text in zip(starts, [*starts[1:], span.end], texts, strict=True)
    ]
