"""A sign of life from long loops, by which a worker that is busy is told from one that hangs."""

_beats = 0


def beat() -> None:
    global _beats
    _beats += 1


def count() -> int:
    return _beats
