"""What this machine has to compute with."""

import os


def cpu_count() -> int:
    """The cores that this process may use, which under Slurm or taskset are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpu_ids() -> list[str]:
    """One value of CUDA_VISIBLE_DEVICES for each usable GPU."""
    import ctranslate2

    count = ctranslate2.get_cuda_device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else [str(index) for index in range(count)]
