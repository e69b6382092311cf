"""Handoffs, token streams and long conversations, against the OpenAI Agents SDK.

A conversation is triage, a handoff, a plain-function tool and the answer: three calls. The server
gives the answer only once it has seen the tool's result. A stream is about 150 chunks: the first
alone, the rest in bursts of ten, 2 ms apart; each must arrive whole and in order. Time to the first
token is taken one stream at a time. The cost of a turn is the median of the nine turns around the
20th and the 200th of one conversation, whose history is ten times as long at the second.
"""

from statistics import median

from benchmarks.contenders import AIOHTTP, OPENAI_AGENTS, OURS
from benchmarks.harness import Bench, Entrant
from benchmarks.report import Measure, Target
from benchmarks.workload import IN_FLIGHT, TOKENS

CONTENDERS = (OURS, OPENAI_AGENTS, AIOHTTP)
CALLS = 3
STREAMS = 1_000
WARM_SECONDS = 1.5
EARLY, LATE, AROUND = 20, 200, 4

_TWICE = Target(2, (OPENAI_AGENTS.name,), at_least=True)
RATE = Measure(f"Conversations a second, {IN_FLIGHT} in flight", _TWICE)
FIRST_TOKEN = Measure("First token when idle, ms", Target(20, (AIOHTTP.name,), added=True))
TURN = Measure("Our cost of a turn, ms", Target(LATE / EARLY, (f"turn {EARLY}",)), f"turn {LATE}")


def run(bench: Bench) -> None:
    at_once = bench.scaled(STREAMS)
    chunks = Measure(f"Chunks a second, {at_once:,} streams at once", _TWICE)

    def conversations(entrant: Entrant) -> None:
        entrant.warm("handoffs", CALLS, WARM_SECONDS)
        loaded = entrant.load("handoffs", CALLS, seconds=bench.seconds)
        bench.record(RATE, entrant.name, loaded.rate)

    def long_conversation(entrant: Entrant) -> None:
        entrant.server.control(gap=0)
        times = entrant.load("conversation", 1, in_flight=1, runs=LATE + AROUND).replies[0]["times"]
        for number in (EARLY, LATE):
            cost = median(times[number - 1 - AROUND : number + AROUND])
            bench.record(TURN, f"turn {number}", cost * 1000)

    def streams(entrant: Entrant) -> None:
        entrant.server.control(gap=0.002)
        entrant.load("stream", 1, driver="streams", in_flight=at_once, runs=at_once)
        idle = entrant.load("stream", 1, driver="streams", in_flight=1, runs=20)
        bench.record(FIRST_TOKEN, entrant.name, idle.replies[0]["first_token"] * 1000)
        busy = entrant.load("stream", 1, driver="streams", in_flight=at_once, seconds=bench.seconds)
        bench.record(chunks, entrant.name, busy.rate * len(TOKENS))

    def turn(entrant: Entrant) -> None:
        if entrant.name != AIOHTTP.name:
            conversations(entrant)
        streams(entrant)
        # Last, because start-up work in the early turns would flatter the ratio.
        if entrant.name == OURS.name:
            long_conversation(entrant)

    bench.take_turns(turn)
