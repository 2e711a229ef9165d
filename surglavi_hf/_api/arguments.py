"""Checking the arguments of a public call against its signature."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, ParamSpec, TypeVar, overload

from pydantic import ConfigDict, Field, ValidationError, validate_call

from surglavi_hf._errors import SurgLaViError
from surglavi_hf._settings import describe

StrPath = str | os.PathLike[str]
Count = Annotated[int, Field(ge=1)]
Workers = Annotated[int, Field(ge=1, le=512)]

P = ParamSpec("P")
R = TypeVar("R")


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """A wrong argument is a SurgLaViError that names it, before any work is done."""
    validated = validate_call(config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return validated(*args, **kwargs)
        except ValidationError as error:
            raise SurgLaViError(describe(error)) from error

    return call


@overload
def as_path(path: StrPath) -> Path: ...
@overload
def as_path(path: None) -> None: ...
def as_path(path: StrPath | None) -> Path | None:
    """No shell has expanded a `~` that was typed in Python."""
    return None if path is None else Path(os.path.expanduser(path))  # noqa: PTH111 (Path's fails on ~$lock.docx)
