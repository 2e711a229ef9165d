"""Times as transcripts write them."""

import math
import re

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._records import Span

_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):(\d{1,2}(?:[.,]\d+)?)")
_NUMBER = re.compile(r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?) ?(?:s|sec)?", re.IGNORECASE)


def parse_seconds(value: object, where: str) -> float:
    """Read 83.5, "83,5", "1:23.5" or "00:01:23,500"."""
    text = str(value).strip()[:40]
    if match := _CLOCK.fullmatch(text):
        hours, minutes, seconds = match.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    if (match := _NUMBER.fullmatch(text)) and math.isfinite(number := float(match[1].replace(",", "."))):
        return number
    raise SurgLaViError(f"{where}: {text!r} is not a time. Write seconds (83.5) or hours:minutes:seconds (0:01:23.5).")


def parse_span(start: object, end: object, where: str) -> Span:
    span = Span.from_seconds(parse_seconds(start, where), parse_seconds(end, where))
    if span.length < 0:
        raise SurgLaViError(f"{where}: it ends at {end}, before it starts at {start}.")
    if span.end < 0:
        raise SurgLaViError(f"{where}: it ends at {end}, before the video starts.")
    return Span(max(0, span.start), span.end)


def clock_text(time: int) -> str:
    """Milliseconds as a player shows them, such as 1:02:03 or 2:03."""
    minutes, seconds = divmod(time // 1000, 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
