"""Reads CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress

import chardet

from swarms_ray.errors import ConfigError
from swarms_ray.sheets.table import (
    MOST_CELLS,
    HeaderScore,
    NumberedRow,
    Table,
    best_header,
    table_from,
    too_many_cells,
)

# What Excel saves in: Unicode, or the code page of its Windows or its Mac.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
_ALPHABETS = (
    "cp1250",
    "cp1251",
    "cp1252",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "cp874",
    "mac-roman",
)
_ENCODINGS = (*_UNICODE, *_ALPHABETS, "cp932", "gb18030", "big5hkscs", "cp949")
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
# Excel obeys this first line and does not show it as a row.
_SEPARATOR_HINT = re.compile(r'\A"?sep=[,;\t|]"?[,;\t|]*(\r\n?|\n)', re.IGNORECASE)


def read_delimited(
    data: bytes, name: str, score: HeaderScore, encoding: str | None = None
) -> Table | None:
    """None if it has no header. The separator is the one under which the header reads best."""
    encoding = encoding or _encoding_of(data)
    text = _SEPARATOR_HINT.sub("", _decoded(data, encoding, name).removeprefix("\ufeff"))
    # The module's own limit is for the whole process, and below the size of a long prompt.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="")
    headers = {
        separator: best_header(_leniently(lines, separator), score) for separator in _SEPARATORS
    }
    separator = max(headers, key=lambda separator: headers[separator][0])
    found, header_row = headers[separator]
    if not found:
        return None
    source = f"{encoding} text with {_SEPARATORS[separator]}"
    return table_from(_strictly(lines, separator, name), header_row, name, source)


def refuse_crowded(data: bytes, name: str) -> None:
    """A file of little else but separators would take far more memory than its size."""
    if max(data.count(mark.encode()) for mark in [*_SEPARATORS, "\n", "\r"]) > MOST_CELLS:
        raise too_many_cells(name)


def _encoding_of(data: bytes) -> str:
    guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return guess["encoding"] or "utf-8"


def _decoded(data: bytes, encoding: str, name: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise ConfigError(f"There is no text encoding called {encoding!r}.") from None
    except UnicodeError:
        raise ConfigError(
            f"{name} is not {encoding} text. Save it as CSV UTF-8 or xlsx, or name its encoding."
        ) from None


def _leniently(lines: io.StringIO, separator: str) -> Iterator[NumberedRow]:
    lines.seek(0)
    with suppress(csv.Error):
        yield from enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1)


def _strictly(lines: io.StringIO, separator: str, name: str) -> Iterator[NumberedRow]:
    """A quote that is left open would otherwise swallow the rows after it."""
    lines.seek(0)
    number = 0
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error:
        raise ConfigError(
            f'{name}, row {number + 1}: a cell starts with " and does not end with one. '
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None
