"""A file's cells as text, under the header that was found among its first rows."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from swarms_ray.errors import ConfigError

MOST_ROWS = 1_000_000
MOST_CELLS = 20_000_000
MOST_COLUMNS = 16_384
MOST_TITLE_ROWS = 50

NumberedRow = tuple[int, list[str]]
# How many of the expected column names a row holds.
HeaderScore = Callable[[list[str]], int]

_NOT_A_LETTER = re.compile(r"[\W_]+")


class Table(NamedTuple):
    """Rows have the numbers that a spreadsheet shows, and empty ones are left out.

    `source` says how the file was understood, where there was a choice.
    """

    header_row: int
    header: list[str]
    rows: list[NumberedRow]
    source: str


def plain(heading: str) -> str:
    """A heading without its case, spaces and punctuation."""
    return _NOT_A_LETTER.sub("", heading[:100]).casefold()


def best_header(rows: Iterable[NumberedRow], score: HeaderScore) -> tuple[int, int]:
    """The score and the number of the first row that looks most like the header."""
    scored = (
        (score(cells[:MOST_COLUMNS]), number) for number, cells in islice(rows, MOST_TITLE_ROWS + 1)
    )
    return max(scored, key=lambda each: each[0], default=(0, 0))


def table_from(rows: Iterable[NumberedRow], header_row: int, name: str, source: str) -> Table:
    header: list[str] = []
    body: list[NumberedRow] = []
    cell_count = 0
    for number, cells in rows:
        if len(cells) > MOST_COLUMNS:
            raise ConfigError(f"{name}, row {number}: it has more than {MOST_COLUMNS:,} columns.")
        if number == header_row:
            header = [cell.strip() for cell in cells]
        elif number > header_row and "".join(cells).strip():
            body.append((number, cells))
            cell_count += max(len(cells), len(header))
            if len(body) > MOST_ROWS or cell_count > MOST_CELLS:
                raise too_many_cells(name)
    return Table(header_row, header, body, source)


def too_many_cells(name: str) -> ConfigError:
    return ConfigError(f"{name} has more than {MOST_ROWS:,} rows or {MOST_CELLS:,} cells.")
