"""How the library tells its caller what is going on."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SetDone = Callable[[float], None]


class Reporter:
    """Logs messages and shows no progress. The command line overrides both."""

    def note(self, message: str) -> None:
        logging.getLogger("surglavi_hf").info("%s", message)

    def warn(self, message: str) -> None:
        logging.getLogger("surglavi_hf").warning("%s", message)

    @contextmanager
    def task(self, label: str, total: float | None = None) -> Iterator[SetDone]:
        """A piece of work. Call what it yields with the amount done so far."""
        yield lambda done: None
