"""Words, in the forms in which they are counted and compared."""

import re
import unicodedata
from functools import lru_cache

from num2words import num2words

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_SPOKEN_PIECE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:(?:st|nd|rd|th)\b)?|[^\W\d_]+|[%°&]")
_SAID_AS = {
    "mm": "millimeter",
    "cm": "centimeter",
    "ml": "milliliter",
    "mg": "milligram",
    "kg": "kilogram",
    "fr": "french",
    "dr": "doctor",
    "%": "percent",
    "°": "degrees",
    "&": "and",
    "oh": "zero",
    "o": "zero",
}
_UNIT = re.compile(r"((?:milli|centi)?(?:met|lit))(?:er|re)s?|((?:milli|kilo)gram)(?:me)?s?")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold().replace("’", "'"))


def count_words(text: str) -> int:
    """As a word processor counts them, but without lone punctuation."""
    return sum(any(character.isalnum() for character in piece) for piece in text.split())


def as_spoken(text: str) -> list[str]:
    """Tokens that are equal where the speech is: "5mm" and "five millimetres" give the same two."""
    letters = unicodedata.normalize("NFKD", re.sub("['’]", "", text.casefold()))
    bare = "".join(character for character in letters if not unicodedata.combining(character))
    return [token for piece in _SPOKEN_PIECE.findall(bare) for token in _say(piece)]


@lru_cache(maxsize=50_000)
def _say(piece: str) -> tuple[str, ...]:
    if piece[0] in "0123456789" and len(piece) <= 12:
        number = piece.rstrip("stndrh").replace(",", "")
        ordinal = piece[-1].isalpha() and number.isdigit()
        return tuple(words_of(num2words(int(number), to="ordinal") if ordinal else num2words(number)))
    if unit := _UNIT.fullmatch(piece):
        return (unit[2] or f"{unit[1]}er",)
    return (_SAID_AS.get(piece, piece),)
