"""What transcripts hold besides speech and speakers: tags, time stamps, notes of sounds and the tool's notices."""

import html
import re

from surglavi_hf._sources.plain_text import tidy

SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’)\]]*$")
INLINE_TIME = re.compile(r"<((?:\d+:)?\d\d:\d\d\.\d{3})>")
# Only these are tags: "<5 mm" is speech.
TAG = re.compile(
    r"</?(?:[biucv]|font|lang|ruby|rt|span|mark|em|strong)(?:[. ][^<>]{0,200})?>|\{\\[^{}]{0,200}\}", re.IGNORECASE
)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SOUND = r"music|applause|laugh\w*|silence|noise|inaudible|unintelligible|crosstalk|cough\w*|beep\w*|pause|blank_audio"
_TIME = r"\d{1,2}(?:[:;]\d\d){1,3}(?:[.,]\d+)?"
_ABOUT_THE_TEXT = r"transcri(?:pt|be)|caption|subtitl|(?:auto\w*|machine|ai)[- ]generated"
_NOT_SPEECH = re.compile(
    rf"[\[(](?:\w+ ){{0,2}}(?:{_SOUND})(?: [\w:]+){{0,2}}[\])]|"
    rf"[\[(]{_TIME}(?: ?(?:[-–]+>?|→) ?{_TIME})?[\])]|"
    rf"\[[^\[\]]{{0,80}}(?:{_ABOUT_THE_TEXT})[^\[\]]{{0,160}}\]|^\([^()]{{0,80}}(?:{_ABOUT_THE_TEXT})[^()]{{0,160}}\)|"
    r"\[\[[^\[\]]{1,40}\]\]|\[speaker[ _]?\d+\](?!\s*:)|[♪♫]+|^>>(?! ?[^:]{1,60}:)",
    re.IGNORECASE,
)
_NOTICE = re.compile(
    r".{1,80} (?:started|stopped) (?:the )?transcription|"
    r"(?:(?:this )?(?:meeting|call|session|webinar) is being (?:recorded|transcribed)(?: and \w+)?)\.?|"
    r"(?:recording|transcription) (?:in progress|(?:has )?(?:started|stopped|paused|resumed))\.?|"
    r"(?:transcribed|transcript(?:ion)? (?:generated|created|provided|powered)) (?:by|with) .{1,80}|"
    r"(?:auto\w*|machine|ai)[- ]generated (?:content|transcript|caption|subtitle).{0,100}|"
    r"(?:this|these) (?:\w+ )?(?:transcript|captions|subtitles) .{0,40}generated.{0,160}",
    re.IGNORECASE,
)


def lines_of(text: str) -> list[str]:
    """The lines that hold any text, with their tags."""
    return [line for line in _BREAK.sub("\n", text).split("\n") if plain(line)]


def plain(line: str) -> str:
    return tidy(html.unescape(TAG.sub("", INLINE_TIME.sub("", line))))


def without_notes(line: str) -> str:
    line = tidy(_NOT_SPEECH.sub(" ", tidy(line)))
    return "" if _NOTICE.fullmatch(line) else line
