"""swarms-ray's GraphWorkflow, with its defaults: real Ray, and the journal on."""

import os
from functools import partial

import swarms_ray
from benchmarks import graphs
from benchmarks.workload import MODEL, Job, system_prompt
from swarms_ray import tracing


def _job(shape: graphs.Shape) -> Job:
    agents = [
        swarms_ray.Agent(
            name=node,
            instructions=system_prompt(node),
            model=MODEL,
            max_loops=shape.repeats.get(node, 1),
        )
        for node in shape.after
    ]
    edges = [(sources, node) for node, sources in shape.after.items()]
    graph = swarms_ray.GraphWorkflow.from_spec(agents, edges)

    async def run(text: str) -> object:
        return (await graph.arun(text))[shape.last]

    return run


chain = partial(_job, graphs.CHAIN)
fan_out = partial(_job, graphs.FAN_OUT)
layered = partial(_job, graphs.LAYERED)
uneven = partial(_job, graphs.UNEVEN)


def trace_to(endpoint: str) -> int:
    os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = endpoint
    return 0


def flush_spans() -> int:
    tracing.flush()
    return 0
