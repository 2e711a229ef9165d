"""README.md as a file: YAML, then Markdown."""

import re
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import DatasetCardData

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._release.manifest import CARD
from surglavi_hf._sources.plain_text import read_text

REPO_PLACEHOLDER = "path/to/this/dataset"
"""Stands for the dataset in the card's code. `push` puts the repository's id in its place."""

_PARTS = re.compile(r"\s*---\n(.*?)\n---[ \t]*\n(.*)", re.DOTALL)


def read_card(release: Path) -> tuple[dict[str, Any], str]:
    match = _PARTS.fullmatch(read_text(release / CARD))
    try:
        data = yaml.safe_load(match[1]) if match else None
    except yaml.YAMLError as error:
        raise SurgLaViError(f"The YAML at the top of {CARD} cannot be parsed: {error}") from error
    if not match or not isinstance(data, dict):
        raise SurgLaViError(f"{CARD} has lost the YAML at its top, without which the data does not load.")
    return data, match[2]


def join_card(data: DatasetCardData, body: str) -> str:
    header = data.to_yaml(line_break="\n")
    return f"---\n{header}\n---\n\n{body.strip()}\n"
