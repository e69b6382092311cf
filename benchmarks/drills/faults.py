"""Mixed runs while the model fails and our own actors are killed: `python -m benchmarks.drills.faults`.

Of the model's replies, a tenth are a 429, a 500, a hang or cut short. Every reply carries its
request's number, so the journal shows which request it kept, and no later one may ask the same.
"""

import argparse
import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import psutil

from benchmarks.drills import conclude, private_setup, processes
from benchmarks.drills.mixed import Mix, right_reply
from swarms_ray import Limit, init, runs, shutdown
from swarms_ray.errors import SwarmError
from swarms_ray.testing import Failure, Hang, ModelServer, Request
from swarms_ray.testing.script import Step

IN_FLIGHT = 24
MOST_SECONDS = 1800


class Drill:
    def __init__(self, server: ModelServer, seed: int) -> None:
        self.faults: Counter[str] = Counter()
        self.kills: Counter[str] = Counter()
        self.wrong: list[str] = []
        # Four failures in a row befall one call in ten thousand, so three retries are too few here.
        self.mix = Mix(request_timeout=3, retry_attempts=8)
        self._server = server
        self._model_dice, self._kill_dice = random.Random(seed), random.Random(seed + 1)
        server.script = self._reply

    async def make_runs(self, count: int, kills: int) -> None:
        numbers = iter(range(count))

        async def lane() -> None:
            for number in numbers:
                if (number + 1) * kills // count > self.kills.total():
                    self._kill_an_actor()
                try:
                    if not await self.mix.is_right(number):
                        self.wrong.append(f"order-{number}")
                except SwarmError as error:
                    self.wrong.append(f"order-{number}: {error!r}")

        async with asyncio.timeout(MOST_SECONDS):
            await asyncio.gather(*(lane() for _ in range(IN_FLIGHT)))

    def repeats_of_journaled_calls(self, count: int) -> int:
        requests = self._server.requests
        last_to_ask = {_question(request): number for number, request in enumerate(requests)}
        kept = [
            int(step.output["message"]["reasoning_content"])
            for number in range(count)
            for step in runs.steps(f"order-{number}")
            if (step.kind, step.status) == ("model", "done")
        ]
        return sum(last_to_ask[_question(requests[number])] != number for number in kept)

    def _reply(self, request: Request) -> Step:
        reply = replace(right_reply(request), reasoning=str(len(self._server.requests) - 1))
        if self._model_dice.random() >= 0.1:
            return reply
        faults = {
            "429": Failure(429),
            "500": Failure(500),
            "hang": Hang(),
            "cut": replace(reply, cut_after=0),
        }
        kind = self._model_dice.choice(sorted(faults))
        self.faults[kind] += 1
        return faults[kind]

    def _kill_an_actor(self) -> None:
        if actors := processes.actors():
            with suppress(psutil.NoSuchProcess):
                actor = self._kill_dice.choice(actors)
                title = actor.cmdline()[0].rpartition(":")[2].partition(".")[0]
                actor.kill()
                self.kills[title] += 1


def _question(request: Request) -> tuple[str, int]:
    return request.text, len(request.messages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with private_setup() as server:
        began, drill = time.monotonic(), Drill(server, arguments.seed)
        init(limits={"gpt-5.4": Limit(concurrency=64)})
        asyncio.run(drill.make_runs(arguments.runs, arguments.kills))
        with suppress(TimeoutError):
            server.wait_for(lambda: not server.in_flight)
        open_requests, family = server.in_flight, processes.family()
        shutdown()
        left = processes.survivors(family)
        connections = [
            each for each in psutil.Process().net_connections() if each.status == "ESTABLISHED"
        ]
        port = int(server.root_url.rpartition(":")[2])
        conclude(
            {
                "runs": arguments.runs,
                "seconds": round(time.monotonic() - began),
                "requests": len(server.requests),
                "model faults": dict(drill.faults),
                "actors killed": dict(drill.kills),
                "tool calls": drill.mix.charges.total(),
            },
            {
                "runs without the right answer": drill.wrong,
                "journaled calls that were repeated": drill.repeats_of_journaled_calls(
                    arguments.runs
                ),
                "tools that ran twice": sum(count > 1 for count in drill.mix.charges.values()),
                "requests that the server refused": len(server.refusals),
                "requests left open": open_requests,
                "connections left": sum(each.laddr.port == port for each in connections),
                "processes left": len(left),
            },
        )


if __name__ == "__main__":
    main()
