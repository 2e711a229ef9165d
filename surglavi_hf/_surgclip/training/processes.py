"""This process's place in a run, as `accelerate launch` and `torchrun` announce it."""

import os


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def is_main_process() -> bool:
    return int(os.environ.get("RANK", 0)) == 0
