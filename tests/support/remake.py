"""Small releases to select from, merge and compare."""

import json
import zlib

import numpy as np
from PIL import Image

from surglavi_hf import JsonlBuilder, Release
from surglavi_hf._release.reader import open_release
from tests.support.chat import chat_record, write_records


def import_records(folder, name, videos, **settings):
    """`videos` has each one's split, answers and, if not its name, what its pictures are drawn from."""
    source, splits = folder / f"{name}-records", {}
    source.mkdir(exist_ok=True)
    for video, (split, answers, *footage) in videos.items():
        for number, answer in enumerate(answers):
            chance = np.random.default_rng(zlib.crc32(f"{(footage or [video])[0]}:{number}".encode()))
            noise = Image.fromarray(chance.integers(0, 255, (12, 12, 3), np.uint8))
            noise.resize((64, 64), Image.Resampling.BICUBIC).save(source / f"{video}-{number}.jpg")
            record = chat_record([f"{video}-{number}.jpg"], answer)
            record["metadata"] |= {"video": video, "t_start": 10.0 * number, "t_end": 10.0 * number + 10}
            splits.setdefault(split, []).append(record)
    write_records(source, **splits)
    options = {"license": "mit", "keep_split": True, "work": folder / f"{name}.work", "progress": False} | settings
    return Release.open(JsonlBuilder(source, **options).write_release(folder / name).path, progress=False)


def rows_of(release, config=None):
    """By id, each row with its split."""
    stored = open_release(release.source)
    config = config or stored.layout.kept_config
    rows = [row | {"split": split} for split in stored.splits(config) for row in stored.rows(config, split)]
    by_id = {row.get("id") or row["video"]: row for row in rows}
    assert len(by_id) == len(rows)
    return by_id


def manifest_of(release):
    return open_release(release.source).manifest


def card_of(release):
    return (open_release(release.source).path / "README.md").read_text()


def change_manifest(release, **values):
    path = open_release(release.source).path / "surglavi.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def faults(release):
    return [str(finding) for finding in release.check().findings if finding.is_fault]
