"""Reading a versioned JSON file of ours into its model."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from surglavi_hf._errors import NewerFormatError, SurgLaViError
from surglavi_hf._files import read_versioned
from surglavi_hf._settings import parse_settings

Model = TypeVar("Model", bound=BaseModel)


def read_stored(model: type[Model], path: Path, newest: int, remedy: str) -> Model:
    """`remedy` says what to do if it is damaged."""
    try:
        return parse_settings(model, read_versioned(path, newest), f"{path} is damaged")
    except NewerFormatError:
        raise
    except SurgLaViError as error:
        raise SurgLaViError(f"{error} {remedy}") from error
