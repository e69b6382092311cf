"""Starts and ends the process that keeps the warm runtime up."""

import os
import re
import signal
import subprocess
import sys
import time

from swarms_ray.errors import RuntimeFault
from swarms_ray.settings import home
from swarms_ray.text import one_line
from swarms_ray.warm.record import WarmRecord, find_warm_runtime, is_up, record_path

# Every caller brings its own keys and endpoints. Those of whoever starts the runtime stay out.
_PERSONAL = re.compile(
    r"(?!RAY_AUTH_)(.*_(KEY|KEY_ID|TOKEN|SECRET|PASSWORD|CREDENTIALS|API_BASE|BASE_URL)"
    r"|(AWS|AZURE|VERTEXAI)_(?!CA_).*|RAY_ADDRESS|SWARMS_RAY_(JOURNAL|MODEL))"
)
_START_SECONDS = 180
_STOP_SECONDS = 30


def start() -> tuple[WarmRecord, bool]:
    """The running runtime, and whether this call started it."""
    if record := find_warm_runtime():
        record.require_match()
        return record, False
    folder = home()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    log = folder / "runtime.log"
    environment = {
        name: value for name, value in os.environ.items() if not _PERSONAL.fullmatch(name)
    }
    with log.open("wb") as output:
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "swarms_ray_actors.keeper"],
            cwd=folder,
            env=environment | {"SWARMS_RAY_HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    give_up_at = time.monotonic() + _START_SECONDS
    try:
        # Ours exits at once if another `up` got there first, and then we wait for that one.
        while not record_path().exists():
            if time.monotonic() > give_up_at or (keeper.poll() is not None and not is_up()):
                last_words = one_line(log.read_text(errors="replace")[-400:])
                raise RuntimeFault(f"The warm runtime did not start. See {log}: {last_words}")
            time.sleep(0.1)
    except BaseException:
        keeper.terminate()
        raise
    record = find_warm_runtime()
    assert record
    return record, record.pid == keeper.pid


def stop() -> bool:
    """End the runtime's own process, which takes its Ray with it. False if it was not up."""
    if (record := find_warm_runtime()) is None:
        return False
    os.kill(record.pid, signal.SIGTERM)
    give_up_at = time.monotonic() + _STOP_SECONDS
    while is_up():
        if time.monotonic() > give_up_at:
            os.kill(record.pid, signal.SIGKILL)
        time.sleep(0.1)
    record_path().unlink(missing_ok=True)
    return True
