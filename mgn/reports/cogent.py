"""The CoGenT results beside table IV of the DEAL paper, and charts like its figures 4 and 5."""

from dataclasses import dataclass
from statistics import mean

import numpy as np

from mgn.evaluation.accuracy import Accuracy
from mgn.io.output import PathLike, atomic_path
from mgn.reports.closure import check_chart_path
from mgn.reports.seeds import in_percent, margin
from mgn.reports.table import format_table

PLAIN, DISENTANGLED, EQUIVARIANT, BOTH = "plain", "disentangled", "equivariant", "deal"
AS_PUBLISHED = "published"  # the paper's losses and weights, in a table of the grounded losses
MGN, MGN_LONGER = "mgn", "mgn-longer"

_NAMES = {
    PLAIN: "DEAL, neither loss",
    DISENTANGLED: "DEAL, disentangling only",
    EQUIVARIANT: "DEAL, equivariance only",
    BOTH: "DEAL",
    AS_PUBLISHED: "DEAL, losses as published",
    MGN: "MGN",
    MGN_LONGER: "MGN, the longer questions",
}
# Du et al. 2025, table IV: per cent on A and on B of the official data.
PUBLISHED = {PLAIN: (98.2, 84.3), DISENTANGLED: (98.3, 85.2), EQUIVARIANT: (98.8, 87.1), BOTH: (99.2, 88.2)}
_WITH_LOSSES = (DISENTANGLED, EQUIVARIANT, BOTH, AS_PUBLISHED)
_GROUNDED = "The losses are the grounded ones, but in the row that has them as published."
_TESTS = {"A": "A", "B": "B", "new": "new pairs", "hops": "B with hops"}
# For each difference: its symbol, its title, and the sign that it has if the loss works.
_PANELS = {
    "vision": ("Δω", "vision", 1),
    "language": ("Δω", "language", 1),
    "phi": ("Δφ", "equivariance", -1),
    "relative_phi": ("Δφ", "relative to the outputs' spread", -1),
}


@dataclass(frozen=True)
class CogentResult:
    """The results of the CoGenT experiment, which print as a table.

    Args:
        rows: for each model and each seed, the accuracy on ``A``, on ``B``, on B's ``new`` pairs, and
            on B's questions with ``hops``.
        differences: for each sample of B, the first seed's Δω of ``vision`` and ``language``, and its Δφ as
            ``phi`` and ``relative_phi``.
    """

    rows: dict[str, list[dict[str, Accuracy]]]
    differences: dict[str, np.ndarray]
    seeds: list[int]
    generated: bool
    parser: str
    sizes: dict[str, object]

    def as_intended(self, name: str) -> float:
        """Return the share of samples on which the difference has the sign that the loss aims at."""
        return float(np.mean(_PANELS[name][2] * self.differences[name] > 0))

    @property
    def _tests(self) -> dict[str, str]:
        """The table's columns. That for hops is left out if DEAL got no such questions."""
        hops = self.rows[BOTH][0].get("hops")
        return {test: title for test, title in _TESTS.items() if test != "hops" or (hops and hops.total)}

    def values(self, name: str, test: str) -> list[float]:
        """Return a model's accuracy on a test, for each seed."""
        return [run[test].value for run in self.rows[name]]

    def gains(self, name: str) -> list[float]:
        """Return, for each seed, a variant's gain on B over DEAL with neither loss."""
        return [
            own - plain for own, plain in zip(self.values(name, "B"), self.values(PLAIN, "B"), strict=True)
        ]

    def __str__(self) -> str:
        table = format_table(
            ("model", *self._tests.values(), "gain on B", "published A", "published B"),
            (
                (
                    _NAMES[name],
                    *(in_percent(self.values(name, test)) for test in self._tests),
                    in_percent(self.gains(name), "+") if name in _WITH_LOSSES else None,
                    *PUBLISHED.get(name, (None, None)),
                )
                for name in self.rows
            ),
        )
        count, hops = len(self.seeds), self.sizes["hops"]
        asked = {
            "Questions" if hops is None else f"Questions of at most {hops} hops": BOTH,
            "Longer": MGN_LONGER,
        }
        lines = [
            f"Per cent right, on {'generated' if self.generated else 'given'} pictures through {self.parser}"
            f", with {self.sizes.get('features', 'parser')} features"
            f"; {f'the mean of {count} seeds, with its 95% interval' if count > 1 else 'one seed'}.",
            *(
                f"{label}: "
                + ", ".join(f"{self.rows[name][0][t].total:,} of {title}" for t, title in self._tests.items())
                for label, name in asked.items()
                if name in self.rows
            ),
            "New pairs: B's questions that name a colour and a shape that A never pairs.",
            "Gain: over the run with neither loss, which had the same seed.",
            *([_GROUNDED] if AS_PUBLISHED in self.rows else []),
            "DEAL learns from answers; MGN, with one seed, from programs, scenes and answers.",
            "The published figures are on all questions of the official data.",
            f"On {len(self.differences['phi']):,} samples of B:",
            *(
                f"  {symbol} {'>' if sign > 0 else '<'} 0 for {self.as_intended(name):.1%} ({about})"
                for name, (symbol, about, sign) in _PANELS.items()
            ),
        ]
        return "\n".join([table, "", *lines])

    def to_json(self) -> dict[str, object]:
        rows = {
            name: {
                "accuracy": {test: mean(self.values(name, test)) for test in self._tests},
                "margin": {test: margin(self.values(name, test)) for test in self._tests},
                "gains_on_b": self.gains(name) if name in _WITH_LOSSES else None,
                "right_of_total": {
                    test: [f"{run[test].right}/{run[test].total}" for run in runs] for test in self._tests
                },
                "published_percent": PUBLISHED.get(name),
            }
            for name, runs in self.rows.items()
        }
        differences = {
            name: {
                "samples": len(values),
                "median": float(np.median(values)),
                "as_intended": self.as_intended(name),
            }
            for name, values in self.differences.items()
        }
        fields = {
            "seeds": self.seeds,
            "generated": self.generated,
            "parser": self.parser,
            "sizes": self.sizes,
        }
        return {"rows": rows, "differences": differences, **fields}

    def draw(self, path: PathLike) -> None:
        """Save a scatter plot of each sample's Δω and Δφ."""
        from matplotlib.figure import Figure

        check_chart_path(path)
        canvas = Figure(figsize=(13, 3.4), layout="constrained")
        for axes, (name, (symbol, about, sign)) in zip(
            canvas.subplots(1, len(_PANELS)), _PANELS.items(), strict=True
        ):
            values = self.differences[name]
            axes.scatter(range(len(values)), values, 5, np.where(sign * values > 0, "#2b6cb0", "#dd6b20"))
            axes.axhline(0, color="black", linewidth=0.8)
            side = "above" if sign > 0 else "below"
            axes.set(
                xlabel="sample of B", ylabel=symbol, title=f"{about}:\n{self.as_intended(name):.1%} {side} 0"
            )
            axes.spines[["top", "right"]].set_visible(False)
        canvas.suptitle("With the loss against without it (blue: the loss did what it is meant to)")
        with atomic_path(path) as draft:
            canvas.savefig(draft, dpi=100)
