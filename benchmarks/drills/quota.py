"""Three programs on one warm runtime share a quota: `python -m benchmarks.drills.quota`.

The server allows 100 requests a second, from a bucket that holds a fifth of a second's worth, and
answers the rest with 429. Each program sets that limit, and has more work than it allows.
"""

import argparse
import subprocess
import sys
import time

from benchmarks.drills import conclude, private_setup
from swarms_ray.testing import Failure, Reply, Request

PER_SECOND, BUCKET, PROGRAMS = 100, 20, 3

_PROGRAM = """
import sys
from swarms_ray import Agent, Limit, init
if per_minute := int(sys.argv[2]):
    init(limits={"gpt-5.4": Limit(requests_per_minute=per_minute)})
results = Agent().run_many(["Go"] * int(sys.argv[1]))
print(sum(isinstance(result, Exception) for result in results))
"""


class Quota:
    def __init__(self) -> None:
        self.accepted: list[float] = []
        self.refused = 0
        self._level, self._filled_at = float(BUCKET), time.monotonic()

    def __call__(self, request: Request) -> Reply | Failure:
        now = time.monotonic()
        self._level, self._filled_at = (
            min(BUCKET, self._level + (now - self._filled_at) * PER_SECOND),
            now,
        )
        if self._level < 1:
            self.refused += 1
            return Failure(429)
        self._level -= 1
        self.accepted.append(now)
        return Reply("Done.", delay=0.2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1000, help="for each program")
    parser.add_argument("--no-limit", action="store_true", help="leave it to the 429s")
    arguments = parser.parse_args()
    with private_setup() as server:
        server.script = quota = Quota()
        subprocess.run([sys.executable, "-m", "swarms_ray", "up"], check=True)
        try:
            limit = 0 if arguments.no_limit else PER_SECOND * 60
            command = [sys.executable, "-c", _PROGRAM, str(arguments.calls), str(limit)]
            programs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(PROGRAMS)]
            failed = sum(int(program.communicate(timeout=900)[0]) for program in programs)
        finally:
            subprocess.run([sys.executable, "-m", "swarms_ray", "down"], check=True)
    used = len(quota.accepted) / (quota.accepted[-1] - quota.accepted[0]) / PER_SECOND
    refused = quota.refused / (quota.refused + len(quota.accepted))
    targets = {"under 90% used": used < 0.9, "1% or more refused": refused >= 0.01}
    conclude(
        {"calls": len(quota.accepted), "quota used": f"{used:.1%}", "429s": f"{refused:.2%}"},
        {"failed calls": failed, **({} if arguments.no_limit else targets)},
    )


if __name__ == "__main__":
    main()
