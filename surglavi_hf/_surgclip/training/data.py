"""What a run sees, in order."""

import random
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._media.clips import square
from surglavi_hf._records import Segment
from surglavi_hf._reporter import Reporter
from surglavi_hf._surgclip.clips import footage_of
from surglavi_hf._surgclip.processing import SurgCLIPProcessor
from surglavi_hf._surgclip.training.settings import TrainSettings

_MOST_ZOOM = 1.15
_MOST_STAND_INS = 50


class Schedule(Dataset):
    """All epochs end to end, each a shuffle of the clips of all levels, cut to whole batches.

    An item depends on the seed and its position alone. So a run that resumes, or has other numbers of devices and
    workers, sees the same batches.
    """

    def __init__(self, clips: Sequence[Segment], processor: SurgCLIPProcessor, settings: TrainSettings) -> None:
        self.clips, self.processor, self.settings = clips, processor, settings
        self.steps_per_epoch = len(clips) // settings.batch_size

    def __len__(self) -> int:
        return self.settings.epochs * self.steps_per_epoch * self.settings.batch_size

    def clip_at(self, position: int) -> Segment:
        epoch, place = divmod(position, self.steps_per_epoch * self.settings.batch_size)
        return self.clips[_shuffle(self.settings.seed, epoch, len(self.clips))[place]]

    def __getitem__(self, position: int) -> dict[str, Tensor]:
        clip, chance = self.clip_at(position), random.Random(f"{self.settings.seed}:{position}")
        for _ in range(_MOST_STAND_INS):
            try:
                pixels = self._pixels(clip, chance)
            except SurgLaViError as error:
                _warn_once(f"{footage_of(clip).path.name} has clips that cannot be decoded. Others take their place.")
                clip, cause = chance.choice(self.clips), error
            else:
                tokens = self.processor.tokenize([clip.text])
                return {"pixel_values": pixels, **{name: value[0] for name, value in tokens.items()}}
        raise SurgLaViError(f"{_MOST_STAND_INS} clips in a row could not be read. {cause}")

    def _pixels(self, clip: Segment, chance: random.Random) -> Tensor:
        """uint8, a quarter of the size of floats on the way from the workers."""
        size, augment = self.processor.image_size, self.settings.augment
        larger = round(size * chance.uniform(1, _MOST_ZOOM)) if augment else size
        left, top = chance.randint(0, larger - size), chance.randint(0, larger - size)
        frames = footage_of(clip).frames(clip.span, self.settings.frames, square(larger), chance if augment else None)
        return self.processor.squeeze([frame.crop((left, top, left + size, top + size)) for frame in frames])


@lru_cache(maxsize=2)
def _shuffle(seed: int, epoch: int, count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)


@lru_cache(maxsize=4096)
def _warn_once(message: str) -> None:
    Reporter().warn(message)
