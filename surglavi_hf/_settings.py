"""Everything that changes what a build makes. The fields are the flags, the config keys and the Builders' arguments."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from surglavi_hf._errors import SurgLaViError

BETA_LICENSE = "cc-by-nc-sa-4.0"

Seconds = Annotated[float, Field(ge=0.1, le=3600)]
Share = Annotated[float, Field(ge=0, lt=1)]
Prompt = Annotated[str, Field(max_length=20_000)]


class ReleaseSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    license: str | None = None
    """The data's licence, as a Hub identifier such as cc-by-4.0. There is no default, and `push` needs one."""
    name: Annotated[str, Field(max_length=200)] | None = None
    """The dataset's title on its card."""
    citation: Prompt | None = None
    """How to cite the dataset, as BibTeX or plain text."""
    val_fraction: Share = 0.1
    """Share of rows for validation."""
    test_fraction: Share = 0.0
    """Share of rows for a test split."""
    seed: int = 0
    """Seed of the split."""

    @field_validator("license")
    @classmethod
    def _as_hub_identifier(cls, value: str | None) -> str | None:
        identifier = value and "-".join(value.lower().split())
        if identifier is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.+_-]{0,60}", identifier):
            raise ValueError("must be a Hub identifier such as cc-by-4.0, mit or other")
        return identifier

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if self.val_fraction + self.test_fraction >= 1:
            raise ValueError("the validation and test fractions together leave nothing to train on")
        return self


class BetaSettings(ReleaseSettings):
    min_duration: Annotated[float, Field(ge=0)] | None = None
    """Drop clips shorter than this many seconds."""
    max_duration: Annotated[float, Field(gt=0)] | None = None
    """Drop clips longer than this many seconds. The authors' loader uses 500."""
    clean_text: bool = False
    """Clean captions as the authors' loader does: lower case, no punctuation, no "The surgeon"."""
    drop_repeats: bool = False
    """Of kept clips with one video, level and span, keep only the first."""
    specialty: tuple[str, ...] = ()
    """Take only videos of this specialty. May be repeated."""
    procedure: tuple[str, ...] = ()
    """Take only videos of this procedure type. May be repeated."""

    @field_validator("license")
    @classmethod
    def _is_that_of_the_source(cls, value: str | None) -> str | None:
        if value and "-".join(value.lower().split()) != BETA_LICENSE:
            raise ValueError(f"SurgLaVi-β is licensed {BETA_LICENSE}, and that cannot be changed")
        return value


class VideoSettings(ReleaseSettings):
    asr_model: str = "large-v3-turbo"
    """Whisper model: a faster-whisper name, or a Hub id or folder in CTranslate2 or transformers format."""
    language: Annotated[str, Field(pattern=r"^[a-z]{2,3}$")] = "en"
    """Language of the narration, as a code such as en or de."""
    glossary: Annotated[tuple[Annotated[str, Field(min_length=1, max_length=100)], ...], Field(max_length=500)] = ()
    """A term for the recogniser to expect. May be repeated."""
    keep_columns: tuple[str, ...] = ()
    """A further column of videos.csv to publish. May be repeated."""


class WindowsSettings(VideoSettings):
    window: Seconds = 15
    """Length of a window in seconds."""
    stride: Seconds = 5
    """Seconds from one window's start to the next."""
    frames: Annotated[int, Field(ge=1, le=64)] = 5
    """Frames per window. 1 gives the single-frame form."""
    shared_grid: bool = False
    """Take frames from a grid that overlapping windows share, in place of bin centres."""
    max_size: Annotated[int, Field(ge=16)] | None = None
    """Longest side of a frame in pixels. By default frames keep their size."""
    jpeg_quality: Annotated[int, Field(ge=1, le=100)] = 90
    """JPEG quality."""
    system_prompt: Prompt = "You watch surgical video closely and report only what it shows."
    """The system turn of each record. If empty, there is none."""
    user_prompt: Prompt = "Describe what is happening at this point of the operation."
    """The question that follows the frames."""
    filters: bool = True
    """Apply the quality filters."""
    min_words: Annotated[int, Field(ge=0)] = 8
    """Drop windows with fewer words."""
    max_words: Annotated[int, Field(ge=1)] = 200
    """Drop windows with more words."""

    @model_validator(mode="after")
    def _word_limits_leave_room(self) -> Self:
        if self.min_words > self.max_words:
            raise ValueError("the least number of words is above the most")
        return self


class RunOptions(BaseModel):
    """How a build runs. None of it changes a row."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    workers: Annotated[int, Field(ge=1, le=512)] | None = None
    """Videos worked on at once. By default one per core, and fewer for steps that load a model."""
    stall_timeout: Annotated[float, Field(gt=0)] = 900
    """Seconds without any progress after which a video is given up."""


S = TypeVar("S", bound=BaseModel)


def parse_settings(kind: type[S], values: Mapping[str, Any], origin: str = "Settings") -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise SurgLaViError(f"{origin}: {describe(error)}") from error


def describe(error: ValidationError) -> str:
    def one(detail: Mapping[str, Any]) -> str:
        problem = "no such setting" if detail["type"] == "extra_forbidden" else detail["msg"]
        return ": ".join([*map(str, detail["loc"][:1]), problem.removeprefix("Value error, ")])

    return "; ".join(one(detail) for detail in error.errors()[:5]) + "."
