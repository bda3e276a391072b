"""The Parquet tables of docs/fleet.md.

The command runs this file as a script, in any Python that has pyarrow, so it imports nothing of
opmeter's. Users keep the tables: a version may gain columns, and any other change makes a new one.
"""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

VERSION = 1


def _schema(*groups: tuple[Any, str]) -> pa.Schema:
    return pa.schema([(name, kind) for kind, names in groups for name in names.split()])


_TEXT, _WHOLE, _REAL, _TEXTS = pa.string(), pa.int64(), pa.float64(), pa.list_(pa.string())
SCHEMAS = {
    "sessions": _schema(
        (_TEXT, "session file process"),
        (pa.bool_(), "recorded"),
        (_TEXT, "model model_hash model_metadata runtime runtime_version settings providers"),
        (_TEXT, "hardware host system program main_shape"),
        (_WHOLE, "start_unix_ns latest_unix_ns runs used_runs sampled_runs failed_runs"),
        (_WHOLE, "load_ns first_ns mean_ns median_ns p90_ns p99_ns max_ns"),
        (_WHOLE, "operator_runs unattributed_ns"),
        (_TEXTS, "warnings"),
    ),
    "runs": _schema(
        (_TEXT, "session kind shape"),
        (_WHOLE, "count number low_ns high_ns bucket_start_ns bucket_end_ns"),
    ),
    "operators": _schema(
        (_TEXT, "session name type family backend precision"),
        (_REAL, "calls"),
        (_WHOLE, "self_ns total_ns raw_ns device_ns"),
        (pa.bool_(), "queues_only"),
        (_TEXTS, "source_nodes"),
        (_TEXT, "scope"),
        (_REAL, "flops"),
    ),
}


class Stamp(NamedTuple):
    """What a file's metadata says that it is, each under the key `opmeter.FIELD`."""

    table: str
    version: str
    export: str  # The same in the three files that belong together.


def stamp_of(file: pq.ParquetFile) -> Stamp | None:
    found = file.metadata.metadata or {}
    values = [found.get(f"opmeter.{field}".encode(), b"") for field in Stamp._fields]
    return Stamp(*(one.decode(errors="replace") for one in values)) if all(values) else None


def tables_of(lines: Iterable[bytes]) -> dict[str, pa.Table]:
    """From the native reader's lines, each of which has the rows of one session."""
    sessions = [json.loads(line) for line in lines]
    return {
        name: pa.Table.from_pylist([row for one in sessions for row in one[name]], schema)
        for name, schema in SCHEMAS.items()
    }


def _check(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError("it is not a folder")
    for name in SCHEMAS:
        path, stamp = folder / f"{name}.parquet", None
        if path.is_file():
            try:
                with path.open("rb") as file:
                    stamp = stamp_of(pq.ParquetFile(file))
            except (OSError, ValueError, pa.ArrowException):
                pass
        elif not (path.exists() or path.is_symlink()):
            continue
        if stamp is None or stamp.table != name:
            raise ValueError(f"{path.name} is not opmeter's table; move it, or name another folder")


def _write(rows: Path) -> None:
    digest = hashlib.sha256()
    with rows.open("rb") as lines, ExitStack() as stack:
        for line in lines:
            digest.update(line)
        lines.seek(0)
        writers = {}
        for name, schema in SCHEMAS.items():
            stamp = Stamp(name, str(VERSION), digest.hexdigest()[:32])._asdict()
            writers[name] = stack.enter_context(
                pq.ParquetWriter(
                    stack.enter_context(rows.with_name(f"{name}.parquet").open("wb")),
                    schema.with_metadata({f"opmeter.{key}": text for key, text in stamp.items()}),
                    compression="zstd",
                )
            )
        while some := list(islice(lines, 256)):
            for name, table in tables_of(some).items():
                writers[name].write_table(table)


def main(folder: str, rows: str | None = None) -> str:
    """Checks that the folder's tables are ours to replace, and writes new ones beside `rows`."""
    try:
        if rows is not None:
            _write(Path(rows))
        _check(Path(folder))
    except (OSError, ValueError, MemoryError, pa.ArrowException) as error:
        return f"error: {str(error) or 'out of memory'}"
    return "ok"


if __name__ == "__main__":
    sys.stdout.buffer.write(main(*sys.argv[1:]).encode(errors="replace"))
