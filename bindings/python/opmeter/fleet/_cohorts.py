"""Two cohorts, reduced by the engine to a few figures for each model and stratum."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from .._results import Json
from ._sql import KEPT, Engine, Selection, condition

# What may differ between cohorts, and change an operator's time.
SETUP = ("model_hash", "runtime", "runtime_version", "settings", "providers", "hardware")
Stratum = tuple[Any, ...]

# Why a session has no part in a comparison.
LEFT_OUT = {
    "in_both_cohorts": "are in both cohorts",
    "unknown_model": "ran a model that has neither a path nor a hash",
    "no_operators": "have no sampled run, or only their first run",
}

# A process may have several sessions of one model. `part` is each one's share of its figures.
_MEMBERS = """
marked AS (
  SELECT *, coalesce(model_hash, model) AS content, CASE WHEN {a} THEN 0 ELSE 1 END AS side,
    CASE WHEN {a} AND {b} THEN 'in_both_cohorts'
      WHEN model_hash IS NULL AND coalesce(model, '(other models)') = '(other models)'
        THEN 'unknown_model'
      WHEN operator_runs = 0 OR array_contains(warnings, 'cold_operators') THEN 'no_operators'
    END AS left_out
  FROM kept WHERE {a} OR {b}),
members AS (
  SELECT *, CAST(operator_runs AS DOUBLE) / sum(operator_runs) OVER (PARTITION BY {keys}, unit)
    AS part
  FROM marked WHERE left_out IS NULL)"""

_LEFT_OUT = """
SELECT left_out, count(*) AS sessions FROM marked WHERE left_out IS NOT NULL GROUP BY left_out"""

_SETUPS = """
SELECT {facts}, sum(part) AS processes,
  bool_or(array_contains(warnings, 'failed_runs')) AS failing
FROM members GROUP BY {facts}"""

_SHAPES = """
SELECT {keys}, shape, sum(part * count / runs) AS share,
  sum(CASE WHEN kind = 'timed' THEN CAST(count AS DOUBLE) * (low_ns + high_ns) END)
    / sum(CASE WHEN kind = 'timed' THEN 2 * count END) AS mean_ns
FROM members JOIN {{runs}} USING (origin, session) WHERE kind <> 'failed' GROUP BY {keys}, shape"""

# Runtimes round short calls down to 0, which has no logarithm. A row with no `raw_ns` has the
# profiler's cost in its `self_ns`, as the recordings in an earlier release's tables do.
_OPERATORS = """,
each_process AS (
  SELECT {keys}, name, type, ln(greatest(sum(part * self_ns), 100)) AS figure,
    ln(greatest(sum(part * coalesce(raw_ns, self_ns)), 100)) AS raw_figure,
    bool_or(raw_ns IS NULL) AS uncorrected, bool_or(queues_only) AS queues_only
  FROM members JOIN {{operators}} USING (origin, session) GROUP BY {keys}, unit, name, type)
SELECT {keys}, name, type, count(*) AS size, avg(figure) AS mean,
  coalesce(var_samp(figure), 0) AS variance, avg(raw_figure) AS raw_mean,
  coalesce(var_samp(raw_figure), 0) AS raw_variance, bool_or(uncorrected) AS uncorrected,
  bool_or(queues_only) AS queues_only
FROM each_process GROUP BY {keys}, name, type"""


@dataclass
class Side:
    """One model in one cohort. Each row has its `stratum`."""

    setups: list[Json] = field(default_factory=list)
    shapes: list[Json] = field(default_factory=list)
    operators: list[Json] = field(default_factory=list)

    def processes_by(self, column: str, strata: Iterable[Stratum] | None = None) -> Json:
        """The commonest value comes first."""
        chosen = None if strata is None else set(strata)
        counts: dict[Any, float] = defaultdict(float)
        for row in self.setups:
            if chosen is None or row["stratum"] in chosen:
                counts[row[column]] += row["processes"]
        rounded = ((value, round(count, 6)) for value, count in counts.items())
        return dict(sorted(rounded, key=lambda one: (-one[1], repr(one[0]))))

    @property
    def path(self) -> str | None:
        return next(iter(self.processes_by("model")))

    @property
    def name(self) -> str:
        return str(self.path or self.setups[0]["content"])


def gather(
    engine: Engine, a: Selection, b: Selection, within: list[str]
) -> tuple[list[list[Side]], dict[str, int]]:
    """The models of each cohort, and how many sessions were left out for each reason."""
    values: dict[str, object] = {}
    keys = ["content", "side", *within]
    words = {
        "a": condition(a, values),
        "b": condition(b, values),
        "keys": ", ".join(keys),
        "facts": ", ".join(dict.fromkeys([*keys, "model", "host", *SETUP])),
    }

    def ask(sql: str) -> list[Json]:
        return engine.query(f"WITH {KEPT}, " + (_MEMBERS + sql).format_map(words), values)

    models: list[dict[str, Side]] = [defaultdict(Side), defaultdict(Side)]
    for name, sql in (("setups", _SETUPS), ("shapes", _SHAPES), ("operators", _OPERATORS)):
        for row in ask(sql):
            row["stratum"] = tuple(row[column] for column in within)
            getattr(models[row["side"]][row["content"]], name).append(row)
    left_out = {row["left_out"]: row["sessions"] for row in ask(_LEFT_OUT)}
    return [[side[content] for content in sorted(side)] for side in models], left_out


def pair(models: list[list[Side]]) -> tuple[list[tuple[Side, Side]], list[list[Side]]]:
    """Pairs the cohorts' models, and returns the pairs and the unpaired models.

    Models are matched by content, then path, then file name, then by being each cohort's only one.
    """
    alone = all(len(side) == 1 for side in models)
    ways: list[Callable[[Side], object]] = [
        lambda one: one.setups[0]["content"],
        lambda one: one.path,
        lambda one: posixpath.basename(one.path or ""),
        lambda _: alone,
    ]
    pairs: list[tuple[Side, Side]] = []
    for way in ways:
        alike: dict[object, tuple[list[Side], list[Side]]] = defaultdict(lambda: ([], []))
        for side, cohort in enumerate(models):
            for one in cohort:
                alike[way(one)][side].append(one)
        pairs += [(a[0], b[0]) for key, (a, b) in alike.items() if key and len(a) == len(b) == 1]
        taken = {id(one) for both in pairs for one in both}
        models = [[one for one in cohort if id(one) not in taken] for cohort in models]
    return pairs, models
