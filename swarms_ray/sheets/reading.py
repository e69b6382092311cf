"""Opens a sheet. What it holds tells its format, since names mislead."""

from pathlib import Path

from swarms_ray.errors import ConfigError
from swarms_ray.sheets.delimited import read_delimited
from swarms_ray.sheets.table import HeaderScore, Table
from swarms_ray.sheets.workbook import read_workbook

MOST_FILE_BYTES = 100 * 1024 * 1024

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_file(path: Path, most_bytes: float = MOST_FILE_BYTES) -> bytes:
    try:
        if not path.is_file():
            raise ConfigError(f"The sheet {str(path)!r} is missing, or is not a file.")
        if path.stat().st_size > most_bytes:
            raise ConfigError(f"{path.name} is larger than {int(most_bytes) >> 20} MB.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def read_table(
    data: bytes, name: str, score: HeaderScore, encoding: str | None = None
) -> Table | None:
    """None if no row near the top is a header."""
    if data.startswith(_OLD_OFFICE):
        raise ConfigError(f"{name} is an old xls file or has a password. Save it as xlsx or CSV.")
    if data.startswith(_ZIP):
        return read_workbook(data, name, score)
    return read_delimited(data, name, score, encoding)
