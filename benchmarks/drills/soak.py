"""The fault drill's mix for a long time, with no faults: `python -m benchmarks.drills.soak`.

Ten times over, it weighs this process with all that it started, and counts sockets and actors.
Flat means that the last three weighings are within 3% of the three after the first.
"""

import argparse
import asyncio
import itertools
import time
from contextlib import suppress
from statistics import mean

import psutil

from benchmarks.drills import conclude, private_setup, processes
from benchmarks.drills.mixed import Mix, right_reply
from benchmarks.processes import pss_mb
from benchmarks.report import FLAT
from swarms_ray import Limit, init
from swarms_ray.testing import ModelServer

BLOCKS, AT_ONCE = 10, 24


def _sockets(family: list[psutil.Process]) -> int:
    count = 0
    for process in family:
        with suppress(psutil.NoSuchProcess):
            count += len(process.net_connections())
    return count


async def soak(server: ModelServer, minutes: float, per_second: float) -> None:
    mix, numbers, wrong, samples = Mix(), itertools.count(), 0, []
    for _ in range(BLOCKS):
        ends_at = time.monotonic() + minutes * 60 / BLOCKS
        while time.monotonic() < ends_at:
            pace = asyncio.create_task(asyncio.sleep(AT_ONCE / per_second))
            wave = await asyncio.gather(*(mix.is_right(next(numbers)) for _ in range(AT_ONCE)))
            wrong += wave.count(False)
            # The drill's own records must not be what grows.
            server.requests.clear()
            mix.charges.clear()
            await pace
        family = [psutil.Process(), *processes.family()]
        samples.append((round(pss_mb(family)), _sockets(family), len(processes.actors())))
    memory, sockets, actors = zip(*samples, strict=True)
    conclude(
        {"runs": next(numbers), "PSS, MB": memory, "sockets": sockets, "actors": actors},
        {
            "wrong answers": wrong,
            "memory grew": mean(memory[-3:]) > FLAT * mean(memory[1:4]),
            "sockets grew": min(sockets[-3:]) > max(sockets[:4]),
            "actors grew": actors[-1] > max(actors[:4]),
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--runs-per-second", type=float, default=40)
    arguments = parser.parse_args()
    with private_setup() as server:
        server.script = right_reply
        init(limits={"gpt-5.4": Limit(concurrency=64)})
        asyncio.run(soak(server, arguments.minutes, arguments.runs_per_second))


if __name__ == "__main__":
    main()
