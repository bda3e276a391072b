"""One file to rows. On Spark this runs on the executors."""

import os
import posixpath
from collections.abc import Callable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from .. import _native
from ._tables import SCHEMAS, VERSION, stamp_of, tables_of

LARGEST = 1 << 30  # Of a recording.

# Every row has its `origin`: the recording, or the export, that it is from. That tells the rows of
# one copy of a session from those of another.
_ORIGIN = pa.field("origin", pa.string())
_OPERATORS = ("session", "name", "type", "self_ns", "raw_ns", "queues_only")
LOADED = {
    "sessions": pa.schema([*SCHEMAS["sessions"], _ORIGIN, ("source", pa.string())]),
    "runs": pa.schema([*SCHEMAS["runs"], _ORIGIN]),
    "operators": pa.schema([*map(SCHEMAS["operators"].field, _OPERATORS), _ORIGIN]),
    "files": pa.schema(
        [_ORIGIN, ("file", pa.string()), ("tables", pa.int64()), ("problem", pa.string())]
    ),
}


def as_text(path: str) -> str:
    """Arrow holds only UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _fitted(name: str, table: pa.Table, **same: str) -> pa.Table:
    columns = [
        pa.repeat(same[field.name], len(table)) if field.name in same else table[field.name]
        for field in LOADED[name]
    ]
    return pa.table(columns, names=LOADED[name].names).cast(LOADED[name])


def _read_export(source: str, path: str, file: BinaryIO) -> tuple[str, dict[str, pa.Table]]:
    parquet = pq.ParquetFile(file)
    stamp = stamp_of(parquet)
    if stamp is None or stamp.table not in SCHEMAS:
        raise ValueError("it is Parquet, but not one of opmeter's tables")
    if stamp.version != str(VERSION):
        raise ValueError(
            f"it is table version {stamp.version}, and this opmeter reads up to version {VERSION}; "
            "upgrade opmeter"
        )
    folder, name = posixpath.split(path)
    if name != f"{stamp.table}.parquet":
        raise ValueError(f"this table is read only from a file named {stamp.table}.parquet")
    origin = "\n".join([source, folder, stamp.export])
    table = _fitted(stamp.table, parquet.read(use_threads=False), origin=origin, source=source)
    table.validate(full=True)
    return origin, {stamp.table: table}


def _read(source: str, path: str, file: BinaryIO) -> tuple[str, dict[str, pa.Table]]:
    if file.read(4) == b"PAR1":
        return _read_export(source, path, file)
    if file.seek(0, os.SEEK_END) > LARGEST:
        raise ValueError("it is larger than any recording can be")
    file.seek(0)
    origin = f"{source}\n{path}"
    return origin, {
        name: _fitted(name, table, origin=origin, source=source, file=path)
        for name, table in tables_of(_native.rows(file.read()).splitlines()).items()
    }


def problem_with(path: str, problem: str) -> dict[str, pa.Table]:
    return {"files": pa.Table.from_pylist([{"file": path, "problem": problem}], LOADED["files"])}


def parse(source: str, path: str, opener: Callable[[], BinaryIO]) -> dict[str, pa.Table]:
    """The rows of a recording or of an exported table. A bad file gives a row that says why."""
    try:
        with opener() as file:
            origin, tables = _read(source, path, file)
    except (OSError, ValueError, KeyError, pa.ArrowException, _native.Error) as error:
        why = getattr(error, "strerror", None) or str(error)
        return problem_with(path, as_text(why.strip()))
    row = {"origin": origin, "file": path, "tables": len(tables)}
    return tables | {"files": pa.Table.from_pylist([row], LOADED["files"])}
