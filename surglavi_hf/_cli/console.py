"""Messages and progress, on standard error."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from surglavi_hf._reporter import Reporter, SetDone

# File names and captions are printed as they are: never as markup, and never as terminal commands.
console = Console(stderr=True, markup=False, emoji=False, highlight=False)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub("?", text)


def say(message: str, label: str = "", style: str = "") -> None:
    console.print(Text.assemble((label and f"{label}: ", style), printable(message)), soft_wrap=True)


def show_error(message: str) -> None:
    say(message.replace("\n", "\n       "), "error", "bold red")


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.table import Table

    table, rows = Table(box=box.SIMPLE_HEAD, pad_edge=False), list(rows)
    for index, name in enumerate(header):
        numeric = any(isinstance(row[index], int) for row in rows)
        table.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else printable(str(cell))) for cell in row))
    console.print(table)


class ConsoleReporter(Reporter):
    def note(self, message: str) -> None:
        say(message)

    def warn(self, message: str) -> None:
        say(message, "warning", "bold yellow")

    @contextmanager
    def task(self, label: str, total: float | None = None) -> Iterator[SetDone]:
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        name, time_left = (
            TextColumn("{task.description:<20}", markup=False),
            TimeRemainingColumn(elapsed_when_finished=True),
        )
        with Progress(
            name, BarColumn(), TaskProgressColumn(), time_left, console=console, speed_estimate_period=300
        ) as bar:
            task = bar.add_task(label, total=total)
            yield lambda done: bar.update(task, completed=done)
            bar.update(task, total=total or 1, completed=total or 1)
