"""What transcripts hold besides speech: speaker labels and notes of sounds."""

import re
from collections import Counter
from collections.abc import Sequence

from surglavi_hf._sources.plain_text import tidy

_NAME = r"[^\W\d_][\w.'’-]{0,30}"
_LABEL = re.compile(
    rf"^(?:>>\s*|-\s+)?(?:\[(?P<boxed>[^\]]{{1,40}})\]\s*:|"
    rf"(?P<bare>{_NAME}(?:,? (?:{_NAME}|\d{{1,2}})){{0,4}})(?: \([^)]{{1,30}}\))?\s?:)(?:\s+|$)"
)
_ROLE = re.compile(
    r"(dr|doctor|prof|professor|mr|mrs|ms|miss|speaker|surgeon|narrator|assistant|nurse|resident|fellow|attending|"
    r"registrar|consultant|moderator|presenter|host|interviewer|student|trainee|ana?esthe\w+|voice-?over)(?![a-z])",
    re.IGNORECASE,
)
_NEVER_A_SPEAKER = re.compile(r"\b(left|right|step|stage|port|warning|caution|note|tip|view|side)\b", re.IGNORECASE)
_SOUND = r"music|applause|laugh\w*|silence|noise|inaudible|unintelligible|crosstalk|cough\w*|beep\w*|pause|blank_audio"
_NOT_SPEECH = re.compile(
    rf"[\[(](?:\w+ ){{0,2}}(?:{_SOUND})(?: [\w:]+){{0,2}}[\])]|"
    r"\[speaker[ _]?\d+\](?!\s*:)|^speaker[ _]?\d+$|[♪♫]+|^>>(?! ?\w+:)",
    re.IGNORECASE,
)


def spoken_part(lines: Sequence[str]) -> list[str]:
    """Each line without its speaker label and sound notes. Takes all lines at once, as a label shows by recurring."""
    lines = [tidy(_NOT_SPEECH.sub(" ", tidy(line))) for line in lines]
    matches = [_LABEL.match(line) for line in lines]
    uses = Counter(match["bare"] for match in matches if match)
    return [
        line[match.end() :] if match and (match["boxed"] or _is_speaker(match["bare"], uses)) else line
        for line, match in zip(lines, matches, strict=True)
    ]


def _is_speaker(label: str, uses: Counter[str]) -> bool:
    words = label.split()
    capitalised = all(word[0].isupper() or word.isdigit() for word in words)
    if _ROLE.match(label) and (capitalised or len(words) <= 2):
        return True
    if _NEVER_A_SPEAKER.search(label) or not capitalised:
        return False
    return label.isupper() or len(words) > 1 or uses[label] > 1
