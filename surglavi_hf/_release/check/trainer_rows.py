"""Rows as TRL would get them, but with their images in memory, so that it opens no path and fetches no URL."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from PIL import Image

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._release.layout import Row
from surglavi_hf._release.reader import StoredRelease
from surglavi_hf._release.segments import turn_texts
from surglavi_hf._sources.chat_images import read_picture
from surglavi_hf._sources.chat_jsonl import ChatRecord


@dataclass(frozen=True)
class TrainerRow:
    name: str
    images: int
    answer: str
    load: Callable[[], Row]


def rows_of_release(release: StoredRelease, config: str | None) -> tuple[int, Iterator[TrainerRow]]:
    if not release.chat_configs:
        raise SurgLaViError("A hierarchy release has no chat records. Export it with --format trl, and check that.")
    name = config or release.chat_configs[0]
    if name not in release.chat_configs:
        raise SurgLaViError(
            f"There is no config {name!r} of chat records. Choose from {', '.join(release.chat_configs)}."
        )
    rows = (row for split in release.splits(name) for row in release.rows(name, split))
    return sum(part.rows for part in release.manifest.configs[name].splits.values()), (
        TrainerRow(row["id"], len(row["images"]), turn_texts(row)["assistant"], partial(_decoded, row)) for row in rows
    )


def rows_of_records(records: list[ChatRecord]) -> tuple[int, Iterator[TrainerRow]]:
    return len(records), (TrainerRow(r.place, len(r.images), r.answer, partial(_loaded, r)) for r in records)


def _decoded(row: Row) -> Row:
    try:
        return row | {"images": [Image.open(io.BytesIO(image["bytes"])).convert("RGB") for image in row["images"]]}
    except (OSError, Image.DecompressionBombError) as error:
        raise SurgLaViError("an image does not decode") from error


def _loaded(record: ChatRecord) -> Row:
    raw, pictures = record.raw, [read_picture(path) for path in record.images]
    inline = iter(pictures)

    def part(given: Row) -> Row:
        if given["type"] == "text":
            return {"type": "text", "text": given["text"]}
        if any(given.get(key) for key in ("image", "path", "url", "image_url")):
            return {"type": "image", "image": next(inline)}
        return {"type": "image", "image": None} if "image" in given else {"type": "image"}

    def turn(given: Row) -> Row:
        content: Any = given.get("content") or ""
        parts = content if isinstance(content, list) else [content]
        return {"role": given.get("role"), "content": content if isinstance(content, str) else list(map(part, parts))}

    # Of several kinds of turns the reader has looked at the first only, and so does TRL.
    keys = ["messages"] if raw.get("messages") else [] if raw.get("conversations") else ["prompt", "completion"]
    row: Row = {key: list(map(turn, raw[key])) for key in keys if raw.get(key)}
    if "images" in raw or "image" in raw:
        row["images"] = pictures if raw.get("images") or raw.get("image") else []
    return row | ({"text": str(raw["text"])} if "text" in raw else {})
