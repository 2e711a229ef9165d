"""Filters that go by the narration. They mark; only the release drops."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from surglavi_hf._records import Reason, Sentence
from surglavi_hf._sources.transcripts.words import words_of
from surglavi_hf._stages.filters.non_visual import is_visual

LOOP_REPEATS = 5
_LOOP_PHRASE_WORDS = 3  # a longer phrase that loops holds one of this length that does
_LOOP_PERIODS = range(1, 4)  # sentences
_LONG_ENOUGH_FOR_LANGUAGE = 30  # letters
# What Whisper writes over silence and music, having learnt it from subtitles.
_STOCK_PHRASES = re.compile(
    r"(?:(?:you|bye|the end|music|applause|silence|thank you|thanks|(?:so|very) much|for (?:watching|listening)|"
    r"please subscribe|(?:i'll |we'll )?see you (?:next time|in the next video)) ?){1,30}|"
    r".*\b(?:(?:subtitles?|captions?|captioning|transcri(?:bed|ption)|translat(?:ed|ion)) (?:\w+ )?by|amara org|"
    r"www \w+ \w+)\b.*"
)
_ENGLISH_GLUE = set(words_of("the and of is are we with this that from it you here then now be which into at"))


def mark_invented(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Mark what a recogniser made up: its stock phrases, and loops within and across sentences."""
    texts = [" ".join(words_of(sentence.text)) for sentence in sentences]
    looping = _looping_sentences(texts)

    def reason(index: int) -> Reason | None:
        if not texts[index] or _STOCK_PHRASES.fullmatch(texts[index]):
            return Reason.HALLUCINATION
        return Reason.PHRASE_LOOP if index in looping or has_phrase_loop(texts[index]) else None

    return [replace(sentence, reason=reason(index)) for index, sentence in enumerate(sentences)]


def mark_off_topic(sentences: Sequence[Sentence], language: str, glossary: Collection[str] = ()) -> list[Sentence]:
    """Mark sentences in another language, and English ones that do not tell what is on screen."""

    def reason(text: str) -> Reason | None:
        if is_other_language(text, language):
            return Reason.OTHER_LANGUAGE
        return Reason.NON_VISUAL if language == "en" and not is_visual(text, glossary) else None

    return [replace(sentence, reason=sentence.reason or reason(sentence.text)) for sentence in sentences]


def has_phrase_loop(text: str) -> bool:
    """Whether some phrase of three to six words occurs five times, not overlapping itself."""
    words = words_of(text)
    size = _LOOP_PHRASE_WORDS
    counts: Counter[tuple[str, ...]] = Counter()
    free_from: dict[tuple[str, ...], int] = {}
    for start in range(len(words) - size + 1):
        phrase = tuple(words[start : start + size])
        if start >= free_from.get(phrase, 0):
            counts[phrase] += 1
            free_from[phrase] = start + size
    return max(counts.values(), default=0) >= LOOP_REPEATS


def _looping_sentences(texts: Sequence[str]) -> set[int]:
    looping: set[int] = set()
    for period in _LOOP_PERIODS:
        run = 0
        for index in range(period, len(texts) + 1):
            if index < len(texts) and texts[index] == texts[index - period]:
                run += 1
                continue
            if run + period >= LOOP_REPEATS * period:
                looping.update(range(index - run - period, index))
            run = 0
    return looping


def is_other_language(text: str, language: str) -> bool:
    """Only long, clear cases count: the identifier takes lists of anatomy for Latin or Italian."""
    letters = [character for character in text if character.isalpha()]
    if language == "en":
        if 2 * sum(letter > "\u024f" for letter in letters) > len(letters):  # another script
            return True
        words = words_of(text)
        if 8 * sum(word in _ENGLISH_GLUE for word in words) >= len(words):
            return False
    if len(letters) < _LONG_ENOUGH_FOR_LANGUAGE:
        return False
    found, confidence = _identifier().classify(text)
    return bool(found not in (language, "la") and confidence > 0.6)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
