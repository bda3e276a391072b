"""The commands' JSON, with a table and a display. No figure is worked out here."""

import html
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

if TYPE_CHECKING:
    import pandas
    import pyarrow

Json = dict[str, Any]
Own = TypeVar("Own", bound="Result")
_SHOWN_ROWS = 12


def _time(nanoseconds: float | None) -> str:
    if nanoseconds is None:
        return "unknown"
    unit, size = next(
        one
        for one in (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1))
        if abs(nanoseconds) >= 0.9995 * one[1] or one[1] == 1
    )
    return f"{nanoseconds / size:.3g} {unit}"


def _name(source: Json) -> str:
    return str(source["model"] or source["file"])


def _printable(text: str) -> str:
    return "".join(one if one.isprintable() else repr(one)[1:-1] for one in text)


class Result(Mapping[str, Any]):
    """Its keys are those of the JSON. With several models or sizes, each is one of `parts`."""

    _ROWS: ClassVar[str]
    _SHOWN: ClassVar[tuple[str, ...]]

    def __init__(self, json: Json | list[Json]) -> None:
        self._all = json if isinstance(json, list) else [json]

    @property
    def parts(self: Own) -> list[Own]:
        return [type(self)(one) for one in self._all]

    def _only(self) -> Json:
        if len(self._all) > 1:
            raise ValueError(f"this object holds {len(self._all)} results; take one of its `parts`")
        return self._all[0]

    def __getitem__(self, key: str) -> Any:
        return self._only()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._only())

    def __len__(self) -> int:
        return len(self._only())

    def rows(self) -> list[Json]:
        """The operators, groups or trials of every part, each with its `part` and `model`."""
        return [
            {"part": number, "model": _name(one.get("a", one)["source"])} | row
            for number, one in enumerate(self._all)
            for row in one[self._ROWS]
        ]

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows())

    def to_arrow(self) -> "pyarrow.Table":
        import pyarrow

        return pyarrow.Table.from_pylist(self.rows())

    def _headline(self) -> str:
        raise NotImplementedError

    def _cells(self) -> list[list[str]]:
        def cell(key: str, value: Any) -> str:
            if isinstance(value, dict):
                return f"{value['estimate']:.3f}"
            return (
                _time(value)
                if key.endswith("_ns")
                else ""
                if value is None
                else _printable(str(value))
            )

        rows = self[self._ROWS]
        cells = [[cell(key, row[key]) for key in self._SHOWN] for row in rows[:_SHOWN_ROWS]]
        return [[key.removesuffix("_ns") for key in self._SHOWN], *cells] if cells else []

    def _notes(self) -> list[str]:
        more = len(self[self._ROWS]) - _SHOWN_ROWS
        warnings = [f"warning: {_printable(one['message'])}" for one in self["warnings"]]
        findings = [
            _printable(f"finding: {one['message']}. {one['next_step']}")
            for one in self.get("findings", [])
        ]
        return ([f"{more} more {self._ROWS}"] if more > 0 else []) + findings + warnings

    def __repr__(self) -> str:
        texts = []
        for part in self.parts:
            cells = part._cells()
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
            texts.append("\n".join([_printable(part._headline()), *lines, *part._notes()]))
        return "\n\n".join(texts)

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: list[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        page = ""
        for part in self.parts:
            rows = (
                tagged("td" if number else "th", row) for number, row in enumerate(part._cells())
            )
            table = "".join(f"<tr>{row}</tr>" for row in rows)
            page += (
                tagged("p", [part._headline()])
                + f"<table>{table}</table>"
                + tagged("p", part._notes())
            )
        # A notebook would set a name with dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'


class Profile(Result):
    _ROWS, _SHOWN = "operators", ("self_ns", "type", "name")

    def _headline(self) -> str:
        median, mean = (_time(self["latency_ns"][key]) for key in ("median", "mean"))
        return f"{_name(self['source'])}: median {median}, mean {mean}"


class Comparison(Result):
    _ROWS, _SHOWN = "groups", ("delta_ns", "a_ns", "b_ns", "significant", "label")

    def _headline(self) -> str:
        ratio = self["ratio"]
        interval = "" if ratio["low"] is None else f" ({ratio['low']:.3f} to {ratio['high']:.3f})"
        a, b = (_name(self[side]["source"]) for side in "ab")
        return f"{self['verdict']}: {b} over {a} is {ratio['estimate']:.3f}{interval}"


class Tuning(Result):
    _ROWS, _SHOWN = "trials", ("name", "value", "ratio", "kept")

    def _headline(self) -> str:
        flags = self["winner"]["flags"] if self["winner"] else "no change was shown to be faster"
        return f"{_name(self['source'])}: {flags}"


class Optimisation(Result):
    _ROWS, _SHOWN = "steps", ("name", "value", "ratio", "kept")

    def _headline(self) -> str:
        if self["written"] is None:
            return f"{_name(self['source'])}: nothing was written"
        return f"{self['written']} over {_name(self['source'])} is {self['ratio']['estimate']:.3f}"
