"""Giving a dataset's rows their frames."""

import os
import random as randomness
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from datasets import Dataset, IterableDataset
from PIL import Image, ImageOps

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.clips import Footage, spread, square
from surglavi_hf._media.picture import shorter_side
from surglavi_hf._records import Box, Span
from surglavi_hf._release.reader import open_release
from surglavi_hf._reporter import Reporter
from surglavi_hf._sources.locate import VideoFinder

_NEEDED = ("video", "t_start", "t_end")
_MOST_FRAMES = 4096


def with_frames(
    dataset: Any,
    videos: str | os.PathLike[str],
    num_frames: int = 16,
    size: int | None = 224,
    *,
    crop: bool = False,
    random: bool = False,
    seed: int | None = None,
    missing: Literal["error", "skip"] = "error",
    release: str | os.PathLike[str] | None = None,
) -> Any:
    """The dataset with `frames`, uint8 (T, H, W, 3), and `frame_times` in each row, decoded when the row is read.

    Regions that the row's `masks` or videos.csv hide are black.

    Args:
        dataset: A `Dataset`, `IterableDataset` or dict of them, with the columns `video`, `t_start` and `t_end`.
        videos: The folder that holds the videos, at any depth.
        num_frames: The clip is cut into this many equal bins, and each gives one frame.
        size: Side of the square frames, or None for the video's own size.
        crop: Cut the square from the middle. By default the whole picture is squeezed into it, as SurgCLIP expects.
        random: Take each frame from anywhere in its bin, for training, and not from the centre.
        seed: Makes the random times a function of the seed and the row. Without it, each reading draws anew.
        missing: What to do with a row whose video is not in the folder: fail when it is read, or leave it out.
        release: The folder or Hub id that the rows are from, whose masks apply too. For rows that have no `masks`.
    """
    if not 1 <= num_frames <= _MOST_FRAMES or (size is not None and size < 2) or missing not in ("error", "skip"):
        raise SurgLaViError(
            f"with_frames takes 1 to {_MOST_FRAMES} frames, a size from 2, and missing='error' or 'skip'."
        )
    masks = None
    if release is not None:
        masks = {video.id: video.masks for video in open_release(Path(release), configs=()).manifest.videos}
    decode = _Decode(VideoFinder(Path(videos)), masks, num_frames, size, crop, random, seed)
    if isinstance(dataset, dict):
        return type(dataset)({split: _attach(rows, decode, missing == "skip") for split, rows in dataset.items()})
    return _attach(dataset, decode, missing == "skip")


def _attach(dataset: Dataset | IterableDataset, decode: "_Decode", skip: bool) -> Dataset | IterableDataset:
    columns = dataset.column_names or _NEEDED
    if lacking := [name for name in _NEEDED if name not in columns]:
        raise SurgLaViError(f"with_frames needs the column {lacking[0]!r}.")
    if "text_source" in columns and "masks" not in columns and decode.release_masks is None:
        Reporter().warn(
            "These rows have no column 'masks', so only the masks of videos.csv apply. "
            "Pass release=, the folder or Hub id that they are from, to apply those of the privacy screen too."
        )
    if isinstance(dataset, IterableDataset):
        return (dataset.filter(decode.has_video) if skip else dataset).map(decode.row)
    names = dataset.with_format(None).select_columns([name for name in ("video", "youtube_id") if name in columns])[:]
    keys = list(zip(names["video"], names.get("youtube_id", names["video"]), strict=True))
    rows = Counter(keys)
    found = {key for key in rows if decode.finder.find(*key)}
    if len(found) < len(rows):
        Reporter().warn(
            f"{decode.finder.folder} has {len(found):,} of {len(rows):,} videos, for "
            f"{sum(rows[key] for key in found):,} of {len(keys):,} rows. "
            + ("The other rows are left out." if skip else "Pass missing='skip' to leave the other rows out.")
        )
        if skip:
            dataset = dataset.select([index for index, key in enumerate(keys) if key in found], keep_in_memory=True)
    return dataset.with_transform(decode.batch)


def _masks_of(row: Mapping[str, Any]) -> list[Box]:
    """A stream in numpy or torch format gives arrays."""
    boxes = row.get("masks")
    return [] if boxes is None else [(float(a), float(b), float(c), float(d)) for a, b, c, d in boxes]


@dataclass(frozen=True)
class _Decode:
    """Holds no open file and no generator, so a forked or spawned DataLoader worker can take it as it is."""

    finder: VideoFinder
    release_masks: Mapping[str, list[Box]] | None
    num_frames: int
    size: int | None
    crop: bool
    random: bool
    seed: int | None

    def has_video(self, row: Mapping[str, Any]) -> bool:
        return self.finder.find(row["video"], row.get("youtube_id")) is not None

    def row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        masks = [*_masks_of(row), *(self.release_masks or {}).get(row["video"], ())]
        footage = self.finder.footage(row["video"], row.get("youtube_id"), masks)
        if footage is None:
            raise SurgLaViError(
                f"The video {row['video']!r} is not in {self.finder.folder}. missing='skip' leaves such rows out."
            )
        span = footage.within(Span.from_seconds(float(row["t_start"]), float(row["t_end"])))
        chance = randomness.Random(None if self.seed is None else f"{self.seed}:{row['video']}:{span}")
        times = spread(span, self.num_frames, chance if self.random else None)
        return {"frames": np.stack(self._images(footage, times)), "frame_times": [t / 1000 for t in times]}

    def _images(self, footage: Footage, times: list[int]) -> list[Image.Image]:
        if self.size is None:
            return footage.images(times)
        if not self.crop:
            return footage.images(times, square(self.size))
        images = footage.images(times, shorter_side(self.size, enlarge=True))
        return [ImageOps.fit(image, (self.size, self.size)) for image in images]

    def batch(self, batch: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if not all(name in batch for name in _NEEDED):  # a single column is being read
            return batch
        rows = [self.row(dict(zip(batch, values, strict=True))) for values in zip(*batch.values(), strict=True)]
        return {**batch, **{name: [row[name] for row in rows] for name in ("frames", "frame_times")}}
