"""How the answers are shown. No figure is worked out here."""

from .._results import Json, Result, _printable


def _ratio(ratio: Json | None) -> str:
    if ratio is None:
        return ""
    interval = "" if ratio["low"] is None else f" ({ratio['low']:.3f} to {ratio['high']:.3f})"
    return f"{ratio['estimate']:.3f}{interval}"


class Latencies(Result):
    """What `Fleet.latency` gives."""

    _ROWS, _SHOWN = "groups", ("processes", "runs", "median_ns", "p90_ns", "p99_ns")

    def rows(self) -> list[Json]:
        """The groups."""
        return list(self["groups"])

    def _headline(self) -> str:
        return f"latency by {', '.join(self['by']) or 'nothing'}"

    def _cells(self) -> list[list[str]]:
        names = [self["by"]] + [
            ["" if row[name] is None else _printable(str(row[name])) for name in self["by"]]
            for row in self["groups"]
        ]
        return [figures + group for figures, group in zip(super()._cells(), names, strict=False)]


class Differences(Result):
    """What `Fleet.compare` gives. With several models, each is one of its `parts`."""

    _ROWS, _SHOWN = "operators", ("verdict", "delta_ns", "a_ns", "b_ns", "type", "name")

    def rows(self) -> list[Json]:
        """The operators of every part, each with its `part` and `model`."""
        return [
            {"part": number, "model": one["a"]["model"]} | row
            for number, one in enumerate(self._all)
            for row in one["operators"]
        ]

    def _headline(self) -> str:
        a, b = self["a"], self["b"]
        model = a["model"] if a["model"] == b["model"] else f"{a['model']} to {b['model']}"
        return (
            f"{model}: {len(self['named'])} of {len(self['operators'])} operators are shown to "
            f"differ, over {a['processes']} and {b['processes']} processes"
        )

    def _cells(self) -> list[list[str]]:
        ratios = ["b over a", *(_ratio(row["ratio"]) for row in self["operators"])]
        return [
            [row[0], ratio, *row[1:]] for row, ratio in zip(super()._cells(), ratios, strict=False)
        ]
