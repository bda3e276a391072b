"""What the queries share. They are in the SQL that DuckDB and Spark have in common.

A table is `{name}`, and a value `:v0`. No text of a user's is ever part of a query.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

import pyarrow as pa

from .._results import Json
from ._files import LOADED, as_text

Value = str | int | os.PathLike[str] | None
Selection = Mapping[str, Value | Collection[Value]]

COLUMNS = {
    field.name: str if field.type == pa.string() else int
    for field in LOADED["sessions"]
    if field.type in (pa.string(), pa.int64()) and field.name != "origin"
}

# `kept` has each recorded session once, from the copy that got furthest.
KEPT = """
whole AS (
  SELECT origin FROM {files} WHERE problem IS NULL GROUP BY origin HAVING sum(tables) = 3),
ranked AS (
  SELECT *, coalesce(process, session) AS unit, row_number() OVER (
    PARTITION BY session ORDER BY runs DESC, latest_unix_ns DESC, origin) AS nth
  FROM {sessions} JOIN whole USING (origin) WHERE recorded),
kept AS (SELECT * FROM ranked WHERE nth = 1)"""


class Engine(Protocol):
    def query(self, sql: str, values: Mapping[str, object]) -> list[Json]: ...
    def close(self) -> None: ...


def columns(given: Sequence[str], *more: str) -> list[str]:
    """Names that are safe to put in a query."""
    names = [given] if isinstance(given, str) else list(dict.fromkeys(given))
    for name in names:
        if name not in COLUMNS and name not in more:
            raise ValueError(f"{name!r} is not one of the columns: {', '.join([*COLUMNS, *more])}")
    return names


def condition(selection: Selection, values: dict[str, object]) -> str:
    """It is never null, and adds what it needs to `values`."""

    def bound(name: str, value: object) -> str:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        if type(value) is bool or not isinstance(value, COLUMNS[name]):
            raise TypeError(f"column {name} holds {COLUMNS[name].__name__} values, not {value!r}")
        key = f"v{len(values)}"
        values[key] = as_text(value) if isinstance(value, str) else value
        return f":{key}"

    terms = []
    for name in columns(list(selection)):
        wanted = selection[name]
        if isinstance(wanted, range) and wanted.step == 1:
            low, high = bound(name, wanted.start), bound(name, wanted.stop)
            terms.append(f"{name} >= {low} AND {name} < {high}")
            continue

        choices = (
            list(wanted)
            if isinstance(wanted, Collection) and not isinstance(wanted, str)
            else [wanted]
        )
        known = ", ".join(bound(name, one) for one in choices if one is not None)
        ways = [f"{name} IN ({known})"] if known else []
        ways += [f"{name} IS NULL"] if None in choices else []
        terms.append(f"({' OR '.join(ways) or 'FALSE'})")
    return f"coalesce({' AND '.join(terms) or 'TRUE'}, FALSE)"
