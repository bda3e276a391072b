"""Latency and operators over the recordings of many processes; see docs/fleet.md."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._commands import AnyPath
from .._native import Error
from .._results import Json
from ._answers import Differences, Latencies

try:
    from . import _compare, _latency
    from ._sql import KEPT, Engine, Selection
except ModuleNotFoundError as error:
    raise ImportError(f'{error}; run `pip install "opmeter[fleet]"`') from None

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

__all__ = ["Differences", "Fleet", "Latencies"]

_CENSUS = f"""WITH {KEPT}
SELECT file, coalesce(problem, 'the other tables of its export are not beside it') AS problem
FROM {{files}} LEFT JOIN whole USING (origin) WHERE whole.origin IS NULL
UNION ALL
SELECT DISTINCT file, 'it is not a recording' FROM {{sessions}} WHERE NOT recorded"""

_COUNTS = f"""WITH {KEPT}
SELECT count(DISTINCT unit) AS processes, count(*) - count(DISTINCT session) AS copies
FROM ranked"""


def _engine(sources: list[str], spark: "SparkSession | None") -> Engine:
    if spark is not None:
        from ._spark import Spark

        return Spark(sources, spark)
    try:
        from ._duckdb import DuckDb
    except ModuleNotFoundError as error:
        raise ImportError(f'{error}; run `pip install "opmeter[fleet]"`') from None
    return DuckDb(sources)


class Fleet:
    """The recordings, and the exported Parquet tables, in these files and folders.

    They are read once, into an embedded DuckDB, or by the executors of `spark`. Sessions are chosen
    by columns of their table, or by `source`, which is the path as it was given here. A value is
    one to equal, a list of such, or a `range`.
    """

    skipped: dict[str, str]
    """The reason that each skipped file was not read."""
    processes: int

    def __init__(self, path: AnyPath, *more: AnyPath, spark: "SparkSession | None" = None) -> None:
        sources = list(dict.fromkeys(os.fspath(one) for one in (path, *more)))
        self._engine = _engine(sources, spark)
        try:
            problems = self._engine.query(_CENSUS, {})
            self.skipped = dict(sorted((str(row["file"]), row["problem"]) for row in problems))
            (counts,) = self._engine.query(_COUNTS, {})
            self.processes, self._copies = counts["processes"], counts["copies"]
            if self.processes == 0:
                reasons = [one["message"] for one in self._warnings()]
                raise Error("; ".join([f"no model is recorded in {', '.join(sources)}", *reasons]))
        except BaseException:
            self.close()
            raise

    def _warnings(self) -> list[Json]:
        warnings = []
        if self.skipped:
            file, why = next(iter(self.skipped.items()))
            more = len(self.skipped) - 1
            others = f"; `skipped` has {more} more" if more else ""
            warnings.append(_compare.warning("file_skipped", f"skipped {file}: {why}{others}"))
        if self._copies:
            message = f"{self._copies} sessions are copies of other sessions, and were left out"
            warnings.append(_compare.warning("copies", message))
        return warnings

    def latency(
        self,
        by: Sequence[str] = ("model", "model_hash", "runtime_version", "hardware"),
        where: Selection | None = None,
    ) -> Latencies:
        """Percentiles over all runs of each group. `by` takes columns of sessions, and "shape"."""
        names, groups = _latency.latency(self._engine, by, where or {})
        warnings = self._warnings()
        if where and not groups:
            message = "no session matches `where`; pass its columns as `by` to see their values"
            warnings.append(_compare.warning("no_match", message))
        return Latencies({"by": names, "groups": groups, "warnings": warnings})

    def compare(
        self,
        a: Selection,
        b: Selection,
        *,
        within: Sequence[str] | None = None,
        threshold: float = 0.01,
    ) -> Differences:
        """Which operators differ between two cohorts, as in `{"runtime_version": "1.26.0"}`.

        Processes are compared only with those that agree in the columns `within`. By default that
        is "hardware", unless the cohorts are chosen by it. `threshold` is the least change that
        counts.
        """
        results = _compare.compare(self._engine, a, b, within, threshold)
        for one in results:
            one["warnings"] += self._warnings()
        return Differences(results)

    def close(self) -> None:
        """Frees the tables. A Spark session stays as it was before."""
        self._engine.close()

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
