"""Percentiles from the merged histograms of many processes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from .._results import Json
from ._sql import KEPT, Engine, Selection, columns, condition

# With fewer runs, none lies beyond it.
_PERCENTILES = {"median_ns": (0.5, 1), "p90_ns": (0.9, 10), "p99_ns": (0.99, 100)}


def _percentiles(buckets: list[Json]) -> Json:
    """As `show` places them: the runs in a bucket are taken to be spread evenly over it."""
    count = sum(one["total"] for one in buckets)
    if count == 0:
        return dict.fromkeys([*_PERCENTILES, "max_ns"])
    buckets = sorted(buckets, key=lambda one: one["bucket_start_ns"])
    least, most = min(one["low_ns"] for one in buckets), max(one["high_ns"] for one in buckets)

    def run(rank: int) -> float:
        if rank in (0, count - 1):
            return float(most if rank else least)
        for one in buckets:
            if rank < one["total"]:
                break
            rank -= one["total"]
        low, high = (min(max(one[f"bucket_{end}_ns"], least), most) for end in ("start", "end"))
        return float(low + (high - low) * (rank + 0.5) / one["total"])

    def percentile(share: float) -> int:
        rank: float = share * (count - 1)
        below, above = run(math.floor(rank)), run(math.ceil(rank))
        return round(below + (above - below) * (rank % 1))

    return {
        name: percentile(share) if count >= fewest else None
        for name, (share, fewest) in _PERCENTILES.items()
    } | {"max_ns": most}


def latency(engine: Engine, by: Sequence[str], where: Selection) -> tuple[list[str], list[Json]]:
    """The columns that name a group, and the groups by falling number of runs."""
    names = columns(by, "shape")
    if clashing := {"runs", "used_runs", "failed_runs", "max_ns", *_PERCENTILES} & set(names):
        raise ValueError(f"{min(clashing)} is a computed column, so it cannot be used in `by`")
    values: dict[str, object] = {}
    keys = "".join(f"{name}, " for name in names)
    start = f"""WITH {KEPT},
        chosen AS (
          SELECT * FROM kept JOIN {{runs}} USING (origin, session) WHERE {condition(where, values)})
        SELECT {keys}"""
    groups = engine.query(
        f"""{start} count(DISTINCT unit) AS processes, sum(count) AS runs,
          sum(CASE WHEN kind = 'timed' THEN count ELSE 0 END) AS used_runs,
          sum(CASE WHEN kind = 'failed' THEN count ELSE 0 END) AS failed_runs
        FROM chosen {"GROUP BY " + ", ".join(names) if names else ""} HAVING count(*) > 0""",
        values,
    )
    merged = engine.query(
        f"""{start} bucket_start_ns, max(bucket_end_ns) AS bucket_end_ns, sum(count) AS total,
          min(low_ns) AS low_ns, max(high_ns) AS high_ns
        FROM chosen WHERE kind = 'timed' GROUP BY {keys} bucket_start_ns""",
        values,
    )

    def key(row: Json) -> tuple[Any, ...]:
        return tuple(row[name] for name in names)

    histograms = defaultdict(list)
    for bucket in merged:
        histograms[key(bucket)].append(bucket)
    groups.sort(key=lambda row: (-row["runs"], repr(key(row))))
    return names, [row | _percentiles(histograms[key(row)]) for row in groups]
