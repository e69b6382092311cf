"""A virtual environment for each peer, so that no peer's pins constrain another's or ours."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).parent


def python(name: str) -> Path:
    return HERE / ".envs" / name / "bin" / "python"


def is_current(name: str) -> bool:
    return _stamp(name).exists() and _stamp(name).read_text() == _pins(name).read_text()


def install(name: str) -> None:
    print(f"installing {name}", file=sys.stderr)
    uv = shutil.which("uv") or shutil.which("uv", path=Path(sys.executable).parent)
    venv.create(_stamp(name).parent, clear=True, symlinks=True, with_pip=not uv)
    command: list[str | Path] = (
        [uv, "pip", "install", "--compile-bytecode", "--python", python(name)]
        if uv
        else [python(name), "-m", "pip", "install"]
    )
    if subprocess.run([*command, "--quiet", "-r", _pins(name)]).returncode:
        sys.exit(f"Could not install {name}.")
    shutil.copyfile(_pins(name), _stamp(name))


def _pins(name: str) -> Path:
    return HERE / "requirements" / f"{name}.txt"


def _stamp(name: str) -> Path:
    """A copy of the pins, written only once they are all installed."""
    return HERE / ".envs" / name / "installed.txt"
