"""The graphs that every contender runs: each node's predecessors, and how many calls it makes."""

import random
from dataclasses import dataclass, field

Predecessors = dict[str, list[str]]


@dataclass(frozen=True)
class Shape:
    """The last node is the only one that no edge leaves. A node makes one call unless it `repeats`."""

    after: Predecessors
    repeats: dict[str, int] = field(default_factory=dict)

    @property
    def calls(self) -> int:
        return sum(self.repeats.get(node, 1) for node in self.after)

    @property
    def last(self) -> str:
        return list(self.after)[-1]


def _chain(length: int) -> Predecessors:
    return {f"n{place}": [f"n{place - 1}"] if place else [] for place in range(length)}


def _layered(width: int, layers: int) -> Predecessors:
    """A first node, layers whose nodes each follow two of the layer before, and a last node."""
    chance = random.Random(0)
    after: Predecessors = {"first": []}
    before = ["first"] * width
    for layer in range(layers):
        nodes = [f"n{layer}_{place}" for place in range(width)]
        for node, above in zip(nodes, before, strict=True):
            after[node] = sorted({above, chance.choice(before)})
        before = nodes
    return {**after, "last": before}


_WORKERS = [f"n{place}" for place in range(100)]

CHAIN = Shape(_chain(10))
FAN_OUT = Shape({**{node: [] for node in _WORKERS}, "last": _WORKERS})
LAYERED = Shape(_layered(width=14, layers=7))
# Five calls in one node, beside five nodes of one call: six calls deep, or ten in lockstep.
UNEVEN = Shape({"slow": [], **_chain(5), "last": ["slow", "n4"]}, {"slow": 5})
