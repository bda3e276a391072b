"""The tables in a Spark session. The driver lists the files, and the executors read them."""

import io
import re
import uuid
from collections.abc import Iterator, Mapping
from functools import partial, reduce
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_schema

from .._native import Error
from .._results import Json
from ._files import LARGEST, LOADED, as_text, parse, problem_with

# Each is a branch of the plan.
_MOST_SOURCES = 100
_ROWS_IN_BATCH = 10_000
# All of the tables in one, so that a file is read once.
_WIDE = pa.unify_schemas([pa.schema([("part", pa.string())]), *LOADED.values()])


def _parse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for index in range(len(batch)):
            source, path, content = (column[index].as_py() for column in batch.columns)
            tables = (
                problem_with(path, f"it is over {LARGEST >> 20} MiB, the limit on Spark")
                if content is None
                else parse(source, path, partial(io.BytesIO, content))
            )
            for name, table in tables.items():
                given = dict(zip(table.column_names, table.columns, strict=True))
                given["part"] = pa.repeat(name, len(table))
                columns = [given.get(one.name, pa.nulls(len(table), one.type)) for one in _WIDE]
                yield from pa.table(columns, schema=_WIDE).to_batches(_ROWS_IN_BATCH)


def _files_in(spark: Any, source: str) -> Any:
    reader = spark.read.format("binaryFile").options(
        recursiveFileLookup=True, ignoreMissingFiles=True
    )
    try:
        # Spark takes every path for a pattern.
        files = reader.load(re.sub(r"([\\*?\[\]{}])", r"\\\1", source))
        files.schema  # noqa: B018 - Spark Connect looks for the path only now.
    except AnalysisException as error:
        raise Error(f"{source}: {error}") from None
    named = functions.lit(as_text(source)).alias("source")
    fitting = files.where(files.length <= LARGEST).select(named, "path", "content")
    nothing = functions.lit(None).cast("binary")
    return fitting.union(files.where(files.length > LARGEST).select(named, "path", nothing))


class Spark:
    def __init__(self, sources: list[str], spark: Any) -> None:
        if len(sources) > _MOST_SOURCES:
            raise ValueError(
                f"on Spark, give at most {_MOST_SOURCES} paths; give folders, not files"
            )
        self._spark = spark
        files = reduce(lambda a, b: a.union(b), (_files_in(spark, one) for one in sources))
        self._rows = files.mapInArrow(_parse, from_arrow_schema(_WIDE)).persist()
        self._views = {name: f"opmeter_{name}_{uuid.uuid4().hex}" for name in LOADED}
        for name, view in self._views.items():
            table = self._rows.where(self._rows.part == name).select(LOADED[name].names)
            table.createTempView(view)

    def query(self, sql: str, values: Mapping[str, object]) -> list[Json]:
        answer = self._spark.sql(sql.format_map(self._views), args=dict(values))
        return [row.asDict() for row in answer.collect()]

    def close(self) -> None:
        for view in self._views.values():
            self._spark.catalog.dropTempView(view)
        self._rows.unpersist()
