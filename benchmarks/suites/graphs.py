"""Graphs of agents against LangGraph, and what tracing costs.

A node sends the task and its predecessors' answers. The fan-out has a node that merges its 100
answers, and the 100-node graph is seven layers of 14 between a first and a last node. There is no
model latency, except in the uneven graph: one node that makes five calls beside a chain of five,
and a node after both. That takes six latencies if a node starts as soon as its own predecessors
finish, and ten in lockstep. Ours is a single caller on real Ray with the journal on; LangGraph gets
a process for each core and stores nothing. With tracing on, every call's span must reach the sink.
"""

from statistics import median

from benchmarks import graphs
from benchmarks.contenders import Contender
from benchmarks.harness import Bench, Entrant
from benchmarks.processes import ContenderError
from benchmarks.report import Measure, Target
from benchmarks.span_sink import SpanSink
from benchmarks.workload import IN_FLIGHT

OURS = Contender("ours", "graphs_ours", per_core=False)
TRACED = Contender("ours-traced", "graphs_ours", per_core=False)
LANGGRAPH = Contender("langgraph", "graphs_langgraph", isolated=True)
CONTENDERS = (OURS, TRACED, LANGGRAPH)
WARM_SECONDS = 1.5
LATENCY = 0.1

# The job, its title, its graph, and how many runs are in flight.
LOADS = (
    ("chain", "Chain of 10", graphs.CHAIN, IN_FLIGHT),
    ("fan_out", "Fan-out of 100", graphs.FAN_OUT, 16),
    ("layered", "100-node graph", graphs.LAYERED, 32),
)

_TWICE = Target(2, (LANGGRAPH.name,), at_least=True)
_TRACING = Target(1.2, (OURS.name,), "tracing off")
UNEVEN = Measure(
    f"Uneven graph alone, {LATENCY * 1000:.0f} ms a call, ms", Target(1, (LANGGRAPH.name,))
)


def run(bench: Bench) -> None:
    sink = SpanSink()

    def count_spans(entrant: Entrant) -> int:
        entrant.call("flush_spans", 0)
        return sink.take_model_spans()

    def load(entrant: Entrant, job: str, title: str, calls: int, in_flight: int) -> None:
        entrant.load(job, calls, runs=len(entrant.workers))
        entrant.load(job, calls, seconds=WARM_SECONDS, in_flight=in_flight)
        if traced := entrant.name == TRACED.name:
            count_spans(entrant)
        loaded = entrant.load(job, calls, seconds=bench.seconds, in_flight=in_flight)
        if not traced:
            rate = Measure(f"{title}: runs a second, {in_flight} in flight", _TWICE)
            bench.record(rate, entrant.name, loaded.rate)
        elif (spans := count_spans(entrant)) != loaded.runs * calls:
            raise ContenderError(f"{job}: {spans} spans came for {loaded.runs * calls} calls")
        if entrant.name != LANGGRAPH.name:
            cost = Measure(f"{title}: ms for each run under load", _TRACING, TRACED.name)
            bench.record(cost, entrant.name, 1000 / loaded.rate)

    def turn(entrant: Entrant) -> None:
        if entrant.name == TRACED.name:
            entrant.call("trace_to", 0, endpoint=endpoint)
        for job, title, shape, in_flight in LOADS:
            load(entrant, job, title, shape.calls, bench.scaled(in_flight))
        if entrant.name != TRACED.name:
            entrant.server.control(latency=LATENCY)
            alone = entrant.load("uneven", graphs.UNEVEN.calls, in_flight=1, runs=3)
            bench.record(UNEVEN, entrant.name, median(alone.replies[0]["times"]) * 1000)

    with sink.listening() as endpoint:
        bench.take_turns(turn)
