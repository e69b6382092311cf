"""Reads xlsx."""

import io
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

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

MOST_UNPACKED_BYTES = 500 * 1024 * 1024


class FormulaError(str):
    """The text of a cell whose formula failed, such as `#REF!`."""


def read_workbook(data: bytes, name: str, score: HeaderScore, *, limited: bool) -> Table | None:
    """The first visible worksheet with the best header, or None if none has one."""
    try:
        book = CalamineWorkbook.from_filelike(
            _measured_parts(data, name) if limited else io.BytesIO(data)
        )
        sheets = (
            book.get_sheet_by_name(each.name, load_merged_cells=False)
            for each in book.sheets_metadata
            if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
        )
        (found, header_row), sheet = max(
            ((best_header(_rows(sheet), score), sheet) for sheet in sheets),
            key=lambda each: each[0][0],
            default=((0, 0), None),
        )
    except ConfigError:
        raise
    except _DAMAGE:
        raise ConfigError(f"{name} is damaged, or is not an xlsx workbook.") from None
    if not (sheet and found):
        return None
    return table_from(_rows(sheet), header_row, name, f"worksheet {sheet.name!r}")


# ZipFile raises RuntimeError for a password or a kind of compression that it lacks.
_DAMAGE: tuple[type[Exception], ...] = (
    *(BadZipFile, zlib.error, EOFError, RuntimeError, OSError),
    *(expat.ExpatError, CalamineError, ValueError, LookupError),
)


def worksheet_count(data: bytes) -> int:
    return len(CalamineWorkbook.from_filelike(io.BytesIO(data)).sheet_names)


def _rows(sheet: CalamineSheet) -> Iterator[NumberedRow]:
    if sheet.start is None:
        return
    margin = [""] * sheet.start[1]
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, cells in enumerate(rows, 1):
        yield number, margin + [cell if type(cell) is str else _as_text(cell) for cell in cells]


def _as_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return FormulaError(cell.value)
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3 there.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e21 else f"{cell:.15g}"
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)


def _measured_parts(data: bytes, name: str) -> io.BytesIO:
    """The workbook with only its XML, and only if that is within the limits.

    A small file can ask for any amount of memory, and calamine ends the process when it gets none.
    It makes room for every cell between the corners, and copies a shared text to each that uses it.
    """
    too_large = ConfigError(f"{name} is larger than {MOST_UNPACKED_BYTES >> 20} MB once unpacked.")
    survey, measured = _Survey(), io.BytesIO()
    with ZipFile(io.BytesIO(data)) as archive, ZipFile(measured, "w") as copy:
        parts = {part.filename.lower(): part for part in archive.infolist()}
        if sum(part.file_size for part in parts.values()) > MOST_UNPACKED_BYTES:
            raise too_large
        for path, part in parts.items():
            if path.endswith((".xml", ".rels")):
                with archive.open(part) as file:
                    xml = file.read(part.file_size)
                survey.read(xml, has_shared_texts=path.endswith("sharedstrings.xml"))
                copy.writestr(part.filename, xml)
    if survey.area > MOST_CELLS:
        raise too_many_cells(name)
    if survey.shared_text_size() > MOST_UNPACKED_BYTES:
        raise too_large
    measured.seek(0)
    return measured


class _Survey:
    """Measures what a workbook's cells will take."""

    def __init__(self) -> None:
        self.area = 0
        self._text_sizes: list[int] = []
        self._uses: dict[int, int] = {}

    def read(self, xml: bytes, *, has_shared_texts: bool) -> None:
        self._has_shared_texts = has_shared_texts
        self._row = self._column = self._height = self._width = 0
        self._shared_index: str | None = None
        self._in_shared_text = self._in_shared_cell = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.Parse(xml, True)
        self.area += self._height * self._width

    def shared_text_size(self) -> int:
        return sum(self._text_sizes[index] * uses for index, uses in self._uses.items())

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "row":
                self._row, self._column = int(attributes.get("r") or self._row + 1), 0
            case "c":
                self._column += 1
                if place := attributes.get("r"):
                    self._row, self._column = _row_and_column(place)
                self._in_shared_cell = attributes.get("t") == "s"
            # An empty cell that is only formatted takes no room.
            case "v" | "is":
                self._height = max(self._height, self._row)
                self._width = max(self._width, self._column)
                self._shared_index = "" if self._in_shared_cell else None
            case "si" if self._has_shared_texts:
                self._text_sizes.append(0)
                self._in_shared_text = True

    def _text(self, text: str) -> None:
        if self._in_shared_text:
            self._text_sizes[-1] += len(text)
        elif self._shared_index is not None:
            self._shared_index += text

    def _end(self, tag: str) -> None:
        if self._shared_index:
            index = int(self._shared_index)
            self._uses[index] = self._uses.get(index, 0) + 1
        self._shared_index = None


def _row_and_column(place: str) -> tuple[int, int]:
    letters = place.rstrip("0123456789")
    column = 0
    for letter in letters[:8].upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(place[len(letters) :]), column
