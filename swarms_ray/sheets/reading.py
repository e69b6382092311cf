"""Opens a sheet. What it holds tells its format, since names mislead.

Sizes are `limited` for input, and not for a file of results, which may grow to any size.
"""

from pathlib import Path

from swarms_ray.errors import ConfigError
from swarms_ray.sheets.delimited import read_delimited, refuse_crowded
from swarms_ray.sheets.table import HeaderScore, Table
from swarms_ray.sheets.workbook import read_workbook

MOST_FILE_BYTES = 100 * 1024 * 1024

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def read_file(path: Path, *, limited: bool = True) -> bytes:
    try:
        if not path.is_file():
            raise ConfigError(f"The sheet {str(path)!r} is missing, or is not a file.")
        if limited and path.stat().st_size > MOST_FILE_BYTES:
            raise ConfigError(f"{path.name} is larger than {MOST_FILE_BYTES >> 20} MB.")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from None


def read_table(
    data: bytes, name: str, score: HeaderScore, encoding: str | None = None, *, limited: bool = True
) -> Table | None:
    """None if no row near the top is a header."""
    if data.startswith(_OLD_OFFICE):
        raise ConfigError(f"{name} is an old xls file or has a password. Save it as xlsx or CSV.")
    if data.startswith(_ZIP):
        return read_workbook(data, name, score, limited=limited)
    if limited:
        refuse_crowded(data, name)
    return read_delimited(data, name, score, encoding)
