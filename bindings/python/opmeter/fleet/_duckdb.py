"""The tables in an embedded DuckDB, which is given no access to files or the network."""

import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import duckdb
import pyarrow as pa

from .._native import Error
from .._results import Json
from ._files import LOADED, as_text, parse, problem_with

_BATCH = 128
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "temp_directory": "",
}


def _files_in(source: str) -> Iterator[str | OSError]:
    """As `show` lists a folder: at any depth, and without what is hidden."""
    if not os.path.isdir(source):
        yield source
        return
    errors: list[OSError] = []
    for folder, folders, names in os.walk(source, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (os.path.join(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(os.path.isfile, paths)
    yield from errors


def _parse(source: str, path: str | OSError) -> dict[str, pa.Table]:
    if isinstance(path, OSError):
        return problem_with(as_text(path.filename), f"cannot list it: {path.strerror}")
    return parse(as_text(source), as_text(path), lambda: open(path, "rb"))


class DuckDb:
    def __init__(self, sources: list[str]) -> None:
        for source in sources:
            if not os.path.isdir(source) and not os.path.isfile(source):
                raise Error(f"{source}: there is no such file or folder")
        self._database = duckdb.connect(config=_SETTINGS)
        self._database.execute("SET enable_external_access = false")
        for name, schema in LOADED.items():
            self._database.from_arrow(schema.empty_table()).create(name)
        files = ((source, path) for source in sources for path in _files_in(source))
        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as pool:
            while parsed := list(pool.map(lambda one: _parse(*one), islice(files, _BATCH))):
                for name in LOADED:
                    if parts := [tables[name] for tables in parsed if name in tables]:
                        rows = pa.concat_tables(parts).combine_chunks()
                        self._database.from_arrow(rows).insert_into(name)

    def query(self, sql: str, values: Mapping[str, object]) -> list[Json]:
        text = re.sub(r":(?=v\d)", "$", sql.format_map({name: name for name in LOADED}))
        with self._database.cursor() as cursor:
            rows = cursor.execute(text, values).fetchall()
            names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def close(self) -> None:
        self._database.close()
