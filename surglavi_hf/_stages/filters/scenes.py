"""What frames show, and from that whether a clip is surgical."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from surglavi_hf._models.vision import PictureScorer

SURGICAL = ("endoscopic", "open")
FRAMES_PER_CLIP = 24
# Mean difference, in levels of 255, under which two frames count as one. Surgical and other frames differ by over 26.
_ALIKE = 12.0
_PLAIN = 0.65  # share of the middle of a picture that is of one colour, from which it is a slide
_REMEMBERED = 8
_CORNER = 1 / 3  # of the width and height
_SURE = -4.5  # the logit from which a corner holds a person. A dark one fits no prompt, and so may fit that one best.


@dataclass(frozen=True)
class Vote:
    yes: int
    cast: int
    of: int

    @property
    def passed(self) -> bool:
        return 2 * self.yes > self.of

    @property
    def share(self) -> float:
        return round(self.yes / self.cast, 3)


@cache
def scene_prompts() -> dict[str, str]:
    """The kind of each prompt."""
    kinds = tomllib.loads(files(__package__).joinpath("scenes.toml").read_text(encoding="utf-8"))
    return {prompt: kind for kind, prompts in kinds.items() for prompt in prompts}


class SceneReader:
    """Names the kind of each frame. A frame much like a recent one takes its kind without being scored."""

    def __init__(self, scorer: PictureScorer, reuse: bool = True) -> None:
        self.scorer, self._alike = scorer, _ALIKE if reuse else 0
        self._recent: list[tuple[NDArray[np.int16], list[str]]] = []

    def kinds(self, images: Sequence[Image.Image]) -> list[str]:
        fresh, results = [], []
        for image in images:
            thumbnail = np.asarray(image.resize((32, 32), Image.Resampling.BOX), np.int16)
            result = next((kind for old, kind in self._recent if abs(old - thumbnail).mean() < self._alike), None)
            if result is None:
                result = []  # filled below, for this frame and for all that are like it
                fresh.append((image, result))
                self._recent = [(thumbnail, result), *self._recent[: _REMEMBERED - 1]]
            results.append(result)
        names = list(scene_prompts().values())
        # Prompts are compared with each other. The right one often has a probability far below a half.
        for (image, result), logits in zip(fresh, self.scorer.score([image for image, _ in fresh]), strict=True):
            kind = names[int(logits.argmax())]
            result.append("graphic" if kind in SURGICAL and _is_plain(image) else kind)
        return [result[0] for result in results]

    def has_inset_person(self, image: Image.Image) -> bool:
        """Whether a corner shows someone, as a speaker's camera does. The whole frame would count as surgery."""
        width, height = (round(side * _CORNER) for side in image.size)
        origins = product((0, image.width - width), (0, image.height - height))
        scores = self.scorer.score([image.crop((x, y, x + width, y + height)) for x, y in origins])
        names = list(scene_prompts().values())
        return any(names[int(logits.argmax())] == "person" and logits.max() > _SURE for logits in scores)

    def vote(self, frames: Sequence[Image.Image | None]) -> Vote:
        """Surgical if more than half the frames are. It stops when the rest could not change that."""
        waiting, yes, cast = [*frames[::2], *frames[1::2]], 0, 0
        while (step := min(len(frames) // 2 + 1 - yes, (len(frames) + 1) // 2 - (cast - yes))) > 0:
            readable = [frame for frame in waiting[cast : cast + step] if frame]
            yes, cast = yes + sum(kind in SURGICAL for kind in self.kinds(readable)), cast + step
        return Vote(yes, cast, len(frames))


def _is_plain(image: Image.Image) -> bool:
    """SigLIP reads, and so takes a title slide that names an operation for the operation."""
    width, height = image.size
    middle = image.resize((48, 48), Image.Resampling.NEAREST, (0.2 * width, 0.2 * height, 0.8 * width, 0.8 * height))
    pixels = np.asarray(middle, np.int16).reshape(-1, 3)
    return bool((abs(pixels - np.median(pixels, 0)).max(1) <= 2).mean() > _PLAIN)
