"""Python's garbage collector, which takes a third of a large import if it is left as it comes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seldom_collected() -> Iterator[None]:
    """Rows come by the million and hold no cycles, so frequent sweeps find nothing."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
