"""Answers as models word them, rated from 0 to 1. An answer that hedges between several is wrong."""

import json
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from string import ascii_uppercase

from num2words import num2words

from surglavi_hf._records import Span
from surglavi_hf._sources.transcripts.words import words_of
from surglavi_hf._stages.labels.wording import INSTRUMENTS, plain_words

METRICS = {"list": "set_f1", "interval": "temporal_iou", "text": "token_f1"}
"""By the form of an answer. All others have accuracy."""
LONGEST_ANSWER = 4000  # characters; of a longer one, the end is read

_FILLER = frozenset(words_of("a an the and of or to is are be being it its they on for used phase step"))
_SAME = {"clip applier": "clipper", "clip applicator": "clipper", "gall bladder": "gallbladder", "calot's": "calot"}
_DENIAL = r"\b(?:no|not|nor|neither|without|rather than|instead of|cannot|\w+n't)\b"
_AFTER_DENIED = r"(?:is|are|was|were)(?: not|n't| absent)\b"
_NUMBERS = {num2words(number): number for number in range(21)} | {"none": 0, "single": 1}
_TIME = r"(\d{1,6}(?::\d\d){0,2}(?:\.\d+)?)\s*(minutes?\b|mins?\b|seconds?\b|secs?\b|s\b)?"
_RANGE = re.compile(rf"{_TIME}\s*(?:-|–|—|~|to|until|till|through)\s*(?:about |around |t ?= ?)?{_TIME}")
# Words of a long name that say little by themselves: "bipolar forceps" is the bipolar.
_GENERIC = frozenset(words_of("forceps suction cautery electrocautery monopolar electrode cannula probe"))

Stems = tuple[str, ...]


def rate(form: str, answer: str, prediction: str, choices: Sequence[str], known: Collection[str]) -> float:
    """`known` holds the answers to all questions of this type and form, by which a wrong name is recognised."""
    text = _final(prediction)
    if words_of(text) == words_of(answer):
        return 1.0
    if form == "yes_no":
        return float(_yes_or_no(text) == answer.casefold().startswith("yes"))
    if form == "choice":
        return float(_choice(text, choices) == ascii_uppercase.find(answer[0]))
    if form == "number":
        return float(_count(text) == _count(answer))
    if form == "interval":
        return _overlap(intervals(text), intervals(answer))
    if form == "list":
        return _f1(_instruments(text, known), _instruments(answer, known))
    if form == "sequence":
        names = {name for whole in known for name in whole.split(", then ")}
        return float(_sequence(text, names) == [stems(name) for name in answer.split(", then ")])
    if form == "name":
        return float(set(_mentions(text, map(_predicate, {*known, answer}))) == {stems(_predicate(answer))})
    return _f1(stems(text), stems(answer))


def _final(prediction: str) -> str:
    """Without reasoning, mark-up and wrapping."""
    text = prediction.rpartition("</think>")[2][-LONGEST_ANSWER:].replace("’", "'")
    text = re.sub(r"```\w*|[*`]", "", text).strip()
    with suppress(ValueError, RecursionError, KeyError, TypeError):
        text = str(json.loads(text)["answer"])
    if tagged := re.findall(r"<answer>(.*?)</answer>|\\boxed\{(.*?)\}", text, re.DOTALL):
        return "".join(tagged[-1]).strip()
    return re.split(r"(?i)\banswer(?: is:?| ?:)", text)[-1].strip() or text


@lru_cache(maxsize=50_000)
def stems(text: str) -> Stems:
    """Equal for "ClippingCutting" and "clipping and cutting", and for "dissects" and "dissection"."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).casefold()
    for other, ours in _SAME.items():
        text = text.replace(other, ours)
    cut = (re.sub(r"(?<=\w{3})(ions?|ing|ed|es|e|s|'s)$", "", word) for word in words_of(text) if word not in _FILLER)
    return tuple(re.sub(r"([^\W\d])\1$", r"\1", stem) for stem in cut) or tuple(words_of(text))


def _predicate(answer: str) -> str:
    """The question has named the instrument, so "The hook dissects the liver" needs only "dissects the liver"."""
    match = re.fullmatch(r"The .+? (\w+(?: \w+)? the .+)", answer)
    words = match[1].split() if match else []
    return " ".join(words[1:] if words and words[0] in INSTRUMENTS - {"clamp", "drill", "saw"} else words) or answer


def _affirmed(text: str) -> list[str]:
    """The clauses, less what they deny."""
    clauses = re.split(r"[.;:!?\n]+(?:\s|$)|\n|\bbut\b|\bwhile\b|\bbecause\b|\bsince\b|\bas\b|\bwhich\b", text)
    clauses = [re.sub(rf"(?i)(?:^|,|\band\b)[^,]*?{_AFTER_DENIED}", " not ", clause) for clause in clauses]
    return [re.sub(rf"(?i){_DENIAL}[^,]*", " ", clause) for clause in clauses]


def _mentions(text: str, names: Iterable[str]) -> list[Stems]:
    """In order. A longer name takes its words from a shorter one; failing that, the words may come in any order."""
    wanted = sorted({stems(name) for name in names} - {()}, key=lambda name: (-len(name), name))
    if (whole := stems(plain_words(text))) in wanted:
        return [whole]
    clauses = [stems(clause) for clause in _affirmed(text)]
    found = []
    for words in clauses:
        at = 0
        while at < len(words):
            name = next((name for name in wanted if words[at : at + len(name)] == name), ())
            found += [name] if name else []
            at += len(name) or 1
    loose = [name for name in wanted if any(set(name) <= set(words) for words in clauses)]
    fullest = [name for name in loose if not any(set(name) < set(other) for other in loose)]
    return found if len(set(found)) > 1 or (found and found[0] in fullest) else fullest


def _sequence(text: str, names: Collection[str]) -> list[Stems]:
    found = list(dict.fromkeys(_mentions(text, names)))
    reversed_ = re.search(r"(?i)\w.*\b(after(?! (which|that))|follows|preceded by)\b", text)
    return found[::-1] if reversed_ and not re.search(r"(?i)\b(first|then)\b", text) else found


def _instruments(text: str, known: Collection[str]) -> set[Stems]:
    """Instruments that the release never names count against the answer too."""
    names = {name for whole in known for name in whole.split(", ")}
    taken = {stem for name in names for stem in stems(name)}
    others = (word for word in INSTRUMENTS - _GENERIC if stems(word)[0] not in taken)
    return set(_mentions(text, [*names, *others]))


def _yes_or_no(text: str) -> bool | None:
    words = words_of(text)
    verdicts = {"yes": True, "yeah": True, "true": True, "correct": True, "no": False, "nope": False, "false": False}
    if re.match(r"(?i)\W*(yes|no)(\W+(or|and))?\W+(yes|no)\W*$", text):
        return None
    if words and words[0] in verdicts:
        return verdicts[words[0]]
    if re.search(r"(?i)\b(not sure|unsure|unclear|maybe|sorry|tell|determine|know|answer)\b", text):
        return None
    if "yes" in words:
        return True
    if re.search(rf"(?i){_DENIAL}|\babsent\b", text):
        return False
    return True if re.search(r"(?i)\b(visible|present|in view|be seen|it is)\b", text) else None


def _choice(text: str, choices: Sequence[str]) -> int | None:
    letters = ascii_uppercase[: len(choices)]
    first = text.split("\n")[0]
    match = re.fullmatch(rf"(?i)\W*(?:option |choice )?([{letters}])\W*", first)
    if match and not re.search(rf"(?m)^\W*[{letters}]\W*$", text[len(first) :]):
        return letters.index(match[1].upper())
    # A capital A may be the article, so a letter counts only where it is set off.
    announced = rf"(?:\b(?i:option|choice) |\()([{letters}{letters.lower()}])\b"
    marked = rf"{announced}|(?<![\w'-])([{letters}])(?=[.):,]|\s*$| -| or | is )"
    said = " ; ".join(_affirmed(re.sub(rf"\b([{letters}])[.:](?=\s)", r"\1)", text)))
    places = {letters.index((a or b).upper()) for a, b in re.findall(marked, said, re.MULTILINE)}
    if match := re.match(rf"([{letters.lower()}])[.)]\s", text):
        places.add(letters.index(match[1].upper()))
    if not places:
        keys = [stems(_predicate(choice)) for choice in choices]
        places = {keys.index(name) for name in _mentions(text, map(_predicate, choices))}
    return places.pop() if len(places) == 1 else None


def _count(text: str) -> int | None:
    text = re.sub(r"(?m)^\s*\d+[.)]\s+(?=\w)|(?i:\b\w+ (?:frames|images)\b)", "", text)
    words = words_of(re.split(r"[:(]\s*(?=[^\d\s])|\.\s", text)[0]) or words_of(text)
    numbers = {int(word) if word.isdecimal() and len(word) < 9 else _NUMBERS.get(word) for word in words} - {None}
    return numbers.pop() if len(numbers) == 1 else None


def intervals(text: str) -> list[Span]:
    """Ranges such as "12-20 s" or "0:12 to 0:20"; or else the only two times in the text."""

    def milliseconds(number: str, unit: str) -> int:
        seconds = sum(float(part) * 60**place for place, part in enumerate(reversed(number.split(":"))))
        return round(seconds * (60_000 if unit.startswith("min") and ":" not in number else 1000))

    text = re.sub(r"(?<=\d),(?=\d\b(?![.\]),]))", ".", text.casefold())
    ranges = _RANGE.findall(text)
    if not ranges and len(times := re.findall(_TIME, text)) == 2:
        ranges = [(*times[0], *times[1])]
    spans = (Span(milliseconds(a, own or unit), milliseconds(b, unit)) for a, own, b, unit in ranges)
    return [span for span in spans if span.length > 0]


def _overlap(guessed: Sequence[Span], true: Sequence[Span]) -> float:
    both = sum(span.covered_by(guessed) for span in true)
    either = Span(0, 10**15).covered_by([*guessed, *true])
    return both / either if either else 0.0


def _f1(guessed: Iterable[Hashable], true: Iterable[Hashable]) -> float:
    ours, theirs = Counter(guessed), Counter(true)
    shared = (ours & theirs).total()
    return 2 * shared / (ours.total() + theirs.total()) if shared else 0.0
