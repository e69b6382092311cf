"""Measures, their targets, and the Markdown table that compares them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

# Memory that ends within this factor of where it began counts as not having grown.
FLAT = 1.03


@dataclass(frozen=True)
class Target:
    """A bound on the subject's ratio to (or, if `added`, its excess over) a reference.

    The reference is `pick` of the medians of the entries in `against`.
    """

    bound: float
    against: tuple[str, ...]
    label: str = ""
    pick: Callable[[list[float]], float] = max
    at_least: bool = False
    added: bool = False

    def judge(self, value: float, medians: dict[str, float]) -> tuple[str, str]:
        label = self.label or self.against[0]
        goal = f"{'≥' if self.at_least else '≤'} {self._show(self.bound)} {label}"
        found = [medians[name] for name in self.against if name in medians]
        if not found:
            return goal, "not compared"
        figure = value - self.pick(found) if self.added else value / self.pick(found)
        met = figure >= self.bound if self.at_least else figure <= self.bound
        verdict = f"{self._show(figure)}, {'met' if met else '**missed**'}"
        if len(found) < len(self.against):
            verdict += f" (only {len(found)} of {len(self.against)} ran)"
        return goal, verdict

    def _show(self, figure: float) -> str:
        return f"{figure:+.1f} over" if self.added else f"{figure:.2f}x"


@dataclass(frozen=True)
class Measure:
    title: str
    target: Target | None = None
    subject: str = "ours"


Samples = dict[Measure, dict[str, list[float]]]


def render(suite: str, samples: Samples, failures: dict[str, str]) -> str:
    lines = [
        f"## {suite}\n",
        "| Measure | Contender | Median | Range | Ours / this | Target | Result |",
        "|---|---|--:|--:|--:|---|---|",
    ]
    for measure, entries in samples.items():
        lines += [f"| {' | '.join(cells)} |" for cells in _rows(measure, entries)]
    lines += [f"\n{name} failed:\n\n```\n{error}\n```" for name, error in failures.items()]
    return "\n".join(lines) + "\n"


def _rows(measure: Measure, entries: dict[str, list[float]]) -> Iterator[list[str]]:
    medians = {name: median(values) for name, values in entries.items()}
    ours = medians.get(measure.subject)
    for index, (name, values) in enumerate(entries.items()):
        spread = f"{_number(min(values))} to {_number(max(values))}" if len(values) > 1 else ""
        ratio = goal = verdict = ""
        if name != measure.subject:
            ratio = f"{ours / medians[name]:.2f}x" if ours and medians[name] else ""
        elif measure.target:
            goal, verdict = measure.target.judge(medians[name], medians)
        title = "" if index else measure.title
        yield [title, name, _number(medians[name]), spread, ratio, goal, verdict]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
