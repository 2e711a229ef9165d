"""One path for a recording that lies in several files: `videos/op_1.mp4|op_2.mp4`.

Such a path goes wherever a video's path goes: to workers, into reports, to every reader of frames and sound. No file
has its name, so code that turns to the file system itself asks `parts_of` first.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote


def join_paths(parts: Sequence[Path]) -> Path:
    if len(parts) == 1:
        return parts[0]
    folder = Path(os.path.commonpath([part.parent for part in parts]))
    names = (part.relative_to(folder).as_posix() for part in parts)
    return folder / "|".join(re.sub("[%|/]", lambda match: f"%{ord(match[0]):X}", name) for name in names)


def parts_of(path: Path) -> list[Path]:
    """The files behind a path, in order. For an ordinary path, that is the path itself."""
    if "|" not in path.name or os.path.lexists(path):
        return [path]
    return [path.parent / unquote(name) for name in path.name.split("|")]


def is_present(path: Path) -> bool:
    return all(part.is_file() for part in parts_of(path))
