"""The file through which programs find the warm runtime of their user."""

import sys
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct

from swarms_ray.errors import ConfigError
from swarms_ray.settings import home
from swarms_ray.version import __version__


class WarmRecord(Struct):
    """`port` and `secret` open the door of the process `pid`, which keeps the runtime up."""

    pid: int
    version: str
    python: str
    ray_address: str
    cpus: int
    port: int
    secret: bytes

    def require_match(self) -> None:
        """Its actors run the code and the libraries of the environment that started it."""
        if (self.version, self.python) != (__version__, sys.prefix):
            raise ConfigError(
                f"The warm runtime is swarms-ray {self.version} from {self.python}, and this is "
                f"{__version__} from {sys.prefix}. Run `swarms-ray down`, or set RAY_ADDRESS=local "
                "to start a separate runtime."
            )


def record_path() -> Path:
    return home() / "runtime.json"


def runtime_lock() -> FileLock:
    """Held for as long as the runtime's process lives, so a process id is never trusted alone."""
    return FileLock(home() / "runtime.lock", mode=0o600, thread_local=False)


def is_up() -> bool:
    # Two probes at once would each take the other for the runtime.
    with FileLock(home() / "runtime.probe", mode=0o600):
        try:
            with runtime_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True


def find_warm_runtime() -> WarmRecord | None:
    """The record of a runtime that has died is removed, with a line that says so."""
    path = record_path()
    try:
        data = path.read_bytes()
    except OSError:
        return None
    if is_up():
        return msgspec.json.decode(data, type=WarmRecord)
    path.unlink(missing_ok=True)
    print(
        "swarms-ray: the warm runtime has ended without `swarms-ray down`, perhaps at a restart. "
        "`swarms-ray up` starts it again.",
        file=sys.stderr,
    )
    return None
