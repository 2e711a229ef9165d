"""What a check reports."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One thing that a check found. `check` names its kind, and `rows` the rows that it concerns."""

    check: str
    message: str
    rows: tuple[str, ...] = ()
    is_fault: bool = True
    """If not, it is only worth knowing."""

    def __str__(self) -> str:
        more = f" and {len(self.rows) - 5:,} more" if len(self.rows) > 5 else ""
        return self.message + (f" Rows: {', '.join(self.rows[:5])}{more}" if self.rows else "")


def if_any(check: str, message: str, rows: Iterable[str], is_fault: bool = True) -> Iterator[Finding]:
    if named := tuple(dict.fromkeys(rows)):
        yield Finding(check, message, named, is_fault)
