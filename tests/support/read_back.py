"""Loads a dataset as a reader without this package would, and prints a digest of each config and split.

Usage: python read_back.py DATASET REVISION CONFIG...
"""

import hashlib
import json
import sys


def loopback_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise RuntimeError(f"refused to look up {arguments[0]}")


def digest(rows):
    text = json.dumps(list(rows), default=lambda image: hashlib.sha256(image.tobytes()).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()


if __name__ == "__main__":
    sys.addaudithook(loopback_only)
    import datasets

    datasets.config.USE_PARQUET_EXPORT = False
    source, revision, *configs = sys.argv[1:]
    found = {}
    for config in configs:
        for streaming in (False, True):
            for split, rows in datasets.load_dataset(source, config, revision=revision, streaming=streaming).items():
                found[f"{config} {split} {streaming}"] = digest(rows)
    print(json.dumps(found))
