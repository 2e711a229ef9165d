"""Untimed transcripts: plain text, Markdown and Word. Only the narration is read."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import docx
from docx.oxml.ns import qn
from docx.text.paragraph import Paragraph
from markdown_it import MarkdownIt

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._sources.plain_text import read_bytes, read_text
from surglavi_hf._sources.transcripts.markup import spoken_part

_MAX_XML_BYTES = 200_000_000
_HEADING_WORDS = 6
_HEADING_STYLE = re.compile(r"heading|title|subtitle|toc|caption", re.IGNORECASE)
_BULLET = re.compile(r"^\s*(?:[-*•–·]|\d{1,3}[.)])\s+")
# "[1:23]" anywhere, "0:01:23" at the start of a line or "Speaker 1  1:23" at its end; but not "1:200,000 adrenaline".
_TIMESTAMP = re.compile(
    r"[\[(]\d{1,2}(?::\d\d){1,2}(?:\.\d+)?[\])]|^\s*\d{1,2}(?::\d\d){1,2}(?:\.\d+)?(?:\s+-)?(?=\s|$)|"
    r"(?<=\s\s)\d{1,2}(?::\d\d){1,2}\s*$"
)
_SENTENCE_END = re.compile(r"[.!?…。][\"'”’)\]]*$")
_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)
_WORD_TEXT = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}


def read_plain_document(path: Path) -> list[str]:
    return _passages(read_text(path))


def read_markdown(path: Path) -> list[str]:
    tokens = MarkdownIt("commonmark", {"html": True}).parse(_FRONT_MATTER.sub("", read_text(path)))
    paragraphs = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "code_block":  # text that was merely indented
            paragraphs.append(token.content)
        elif token.type == "inline" and before and before.type != "heading_open":
            pieces = {"text": None, "code_inline": None, "softbreak": "\n", "hardbreak": "\n"}
            paragraphs.append("".join(pieces[c.type] or c.content for c in token.children or [] if c.type in pieces))
    return _passages("\n\n".join(paragraphs))


def read_word_document(path: Path) -> list[str]:
    file = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MAX_XML_BYTES:
                raise SurgLaViError(f"{path.name} unpacks to over {_MAX_XML_BYTES // 10**6} MB, which is the limit.")
        document = docx.Document(file)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise SurgLaViError(
            f"{path.name} is not a readable Word document. If it has a password or is an old .doc, save it again as "
            ".docx without one."
        ) from error
    # Paragraphs in tables count. Text boxes are side notes.
    elements = document.element.body.xpath(".//w:p[not(ancestor::w:txbxContent)]")
    paragraphs = (Paragraph(element, document) for element in elements)
    return _passages("\n\n".join(_text_as_accepted(p) for p in paragraphs if not _is_styled_as_heading(p)))


def _is_styled_as_heading(paragraph: Paragraph) -> bool:
    return paragraph.style is not None and bool(_HEADING_STYLE.match(paragraph.style.name or ""))


def _text_as_accepted(paragraph: Paragraph) -> str:
    """With tracked changes accepted. python-docx's own `text` leaves insertions out."""
    runs = paragraph._p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]/*")
    return "".join((part.text or "") if part.tag == qn("w:t") else _WORD_TEXT.get(part.tag, "") for part in runs)


def _passages(text: str) -> list[str]:
    """Runs of narration that no sentence crosses, with wrapped lines joined."""
    raw = text.splitlines()
    lines = spoken_part([_BULLET.sub("", _TIMESTAMP.sub(" ", line)) for line in raw])
    filled = [line for line in lines if line]
    # Among notes that have no full stops at all, a short line is not a heading.
    punctuated = any(_SENTENCE_END.search(line) for line in filled)
    passages: list[str] = []
    for group in _joined(lines, [bool(_BULLET.match(line)) for line in raw]):
        passage = " ".join(group)
        bare = not _SENTENCE_END.search(passage) and len(group) == 1
        short = len(passage.split()) <= _HEADING_WORDS
        if not (bare and punctuated and (short or passage.isupper() or passage.istitle())):
            passages.append(passage)
    return passages


def _joined(lines: list[str], bulleted: list[bool]) -> Iterator[list[str]]:
    width = max(map(len, lines), default=0)
    group: list[str] = []
    for line, bullet in zip(lines, bulleted, strict=True):
        if group:
            # A line was wrapped if the next word would not have fitted, or if the next line goes on in lower case.
            full = len(group[-1]) + 1 + len(line.partition(" ")[0]) > 0.9 * width and width <= 120
            full = full and not _SENTENCE_END.search(group[-1])
            goes_on = line[:1].islower() and not group[-1].isupper()
            if not line or bullet or not (full or goes_on):
                yield group
                group = []
        if line:
            group.append(line)
    if group:
        yield group
