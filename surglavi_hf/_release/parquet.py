"""Writing rows as Parquet shards that the Hub's viewer can read."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features

from surglavi_hf._files import file_digest
from surglavi_hf._release.draft import Row

SHARD_BYTES = 500_000_000
GROUP_BYTES = 12_000_000  # writing a group takes several times its size in memory, and the viewer refuses 300 MB
_GROUP_ROWS_WITH_MEDIA, _GROUP_ROWS = 100, 10_000


def write_shards(
    rows: Iterable[Row | pa.Table], features: Features, folder: Path, split: str
) -> tuple[list[Path], int]:
    """Return the files and the number of rows. No rows give no file, since an empty one breaks `load_dataset`."""
    schema, count = features.arrow_schema, 0
    paths: list[Path] = []
    groups = _row_groups(iter(rows), schema)
    for first in groups:
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(folder / f"{split}-{len(paths):05}")
        size = 0
        with pq.ParquetWriter(paths[-1], schema, write_page_index=True) as writer:
            for table in chain([first], groups):
                writer.write_table(table)
                count, size = count + len(table), size + table.nbytes
                if size >= SHARD_BYTES:
                    break
    # With its content in its name, a shard can be uploaded beside the one that it will replace.
    return [path.rename(f"{path}-of-{len(paths):05}-{file_digest(path)[:8]}.parquet") for path in paths], count


def _table(rows: list[Row], schema: pa.Schema) -> pa.Table:
    """Arrow by itself would drop a key that is no column, and write null for a missing one."""
    columns = set(schema.names)
    if differing := next((row.keys() ^ columns for row in rows if row.keys() != columns), None):
        raise KeyError(f"A row and its config differ in {sorted(differing)}.")
    arrays = [pa.array(list(map(itemgetter(field.name), rows)), field.type) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def _row_groups(rows: Iterator[Row | pa.Table], schema: pa.Schema) -> Iterator[pa.Table]:
    for first in rows:
        if isinstance(first, pa.Table):
            yield first
        elif not (size := _media_bytes(first)):
            yield _table([first, *islice(rows, _GROUP_ROWS - 1)], schema)
        else:
            group = [first]
            while size < GROUP_BYTES and len(group) < _GROUP_ROWS_WITH_MEDIA and (row := next(rows, None)):
                group.append(row)
                size += _media_bytes(row)
            yield _table(group, schema)


def _media_bytes(row: Row) -> int:
    return sum(len(cell["bytes"]) for cell in [*(row.get("images") or ()), row.get("clip")] if cell)
