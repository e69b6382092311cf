"""Runs whose every message is a Ray call, as it is between nodes."""

import json

import psutil
import pytest

from swarms_ray import runs
from swarms_ray.testing import Call, Hang, Reply
from tests.cluster.processes import ended, eventually, next_line, output_of, tell


@pytest.fixture(scope="module", autouse=True)
def without_sockets(shared_cluster):
    """Actors take this setting from whoever starts them."""
    shared_cluster.order("end_actors")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(shared_cluster.environment, "SWARMS_RAY_SOCKETS", "off")
        yield
    shared_cluster.order("end_actors")


def test_tools_handoffs_and_streams_through_a_gateway(programs, server):
    words = " ".join(f"word{number}" for number in range(300))

    def answer(request):
        if request.system == "Write.":
            return Reply(words, chunk_delay=0.001)
        if request.messages[-1]["role"] == "user":
            return Reply(calls=[Call("note", {"text": request.last}), Call("on_ray")])
        return Reply(calls=[Call("to_writer")])

    server.script = answer
    program = programs.python(
        """
        import asyncio, json, os, ray
        from swarms_ray import Agent

        notes = []
        writer = Agent(name="writer", instructions="Write.", transport="litellm", api_key="own")

        def note(text: str) -> str:
            notes.append(text)
            return "noted"

        @ray.remote(num_cpus=0)
        def on_ray() -> int:
            return os.getpid()

        def to_writer():
            return writer

        async def texts(task):
            agent = Agent(name="desk", tools=[note, on_ray, to_writer])
            return "".join([e.text async for e in agent.stream(task) if e.type == "text"])

        async def main():
            return await asyncio.gather(*(texts(f"task {number}") for number in range(3)))

        print(json.dumps([asyncio.run(main()), sorted(notes)]))
        """
    )
    assert json.loads(output_of(program)) == [[words] * 3, ["task 0", "task 1", "task 2"]]
    second = next(request for request in server.requests if request.messages[-1]["role"] == "tool")
    assert int(second.last) != program.pid


def test_many_runs_at_once_keep_their_answers_whatever_their_size(programs, server):
    server.script = lambda request: Reply(request.last.upper(), delay=len(request.last) % 7 / 100)
    program = programs.python(
        """
        import asyncio
        from swarms_ray import Agent

        # Ray sends a large message through its object store, so later ones overtake it.
        tasks = [f"task {n} " + "x" * (n if n % 50 else 900_000) + "." for n in range(300)]

        async def main():
            agent = Agent()
            return await asyncio.gather(*map(agent.arun, tasks))

        print(asyncio.run(main()) == [task.upper() for task in tasks])
        """
    )
    assert output_of(program) == "True\n"
    assert len(server.requests) == 300


def test_cancelling_closes_the_requests_of_those_runs_alone(programs, server):
    server.script = lambda request: Hang() if request.last == "hang" else Reply("fine")
    program = programs.python(
        """
        import asyncio
        from swarms_ray import Agent

        async def main():
            agent = Agent()
            hanging = [asyncio.create_task(agent.arun("hang")) for _ in range(20)]
            for how_many in (19, 1):
                await asyncio.to_thread(input)
                for _ in range(how_many):
                    hanging.pop().cancel()
                print(await agent.arun("go on"), flush=True)

        asyncio.run(main())
        """
    )
    eventually(lambda: server.in_flight == 20, program)
    tell(program)
    assert next_line(program) == "fine"
    eventually(lambda: server.in_flight == 1, program)
    tell(program)
    assert output_of(program) == "fine\n"
    eventually(lambda: server.in_flight == 0)


TWO_STEPS = """
from swarms_ray import Agent

def look() -> str:
    return "seen"

print(Agent(tools=[look]).run("Look.", run_id="two-steps"))
"""


def test_a_caller_that_dies_loses_its_requests_and_its_run_resumes(programs, server):
    server.script = [Reply(calls=[Call("look")]), Hang(), "Resumed."]
    first = programs.python(TWO_STEPS)
    eventually(lambda: len(server.requests) == 2, first)
    first.kill()
    eventually(lambda: server.requests[1].disconnected)
    eventually(lambda: runs.get("two-steps").status == "interrupted")
    assert output_of(programs.python(TWO_STEPS)) == "Resumed.\n"
    assert len(server.requests) == 3


def test_a_run_outlives_its_coordinator(cluster, programs, server):
    server.script = [Reply(calls=[Call("look")]), Hang(), "Went on."]
    program = programs.python(TWO_STEPS)
    eventually(lambda: len(server.requests) == 2, program)
    (busy,) = (actor for actor in cluster.actors("coordinator") if actor["open_calls"])
    psutil.Process(busy["pid"]).kill()
    assert output_of(program) == "Went on.\n"
    eventually(lambda: server.requests[1].disconnected)
    assert len(server.requests) == 3


def test_one_programs_limit_binds_another(cluster, programs, server):
    limited = programs.python(
        """
        from swarms_ray import Agent, Limit, init

        init(limits={"small": Limit(concurrency=3)})
        print("in force", flush=True)
        input()
        print(len(Agent(model="small").run_many(["a"] * 20)), flush=True)
        input()
        """
    )
    assert next_line(limited) == "in force"
    server.script = lambda request: Hang() if request.last == "hang" else Reply("ok", delay=0.02)
    # With no journal, its coordinator may be on any node.
    other = programs.python(
        "from swarms_ray import Agent; Agent(model='small').run_many(['hang'] * 10)",
        SWARMS_RAY_JOURNAL="off",
    )
    full = {"small": {"concurrency": 3, "in_flight": 3, "waiting": 7}}
    eventually(lambda: server.in_flight == 3 and cluster.status()["limits"] == full, other)
    assert server.peak_in_flight == 3

    other.kill()
    eventually(lambda: not server.in_flight and not cluster.status()["runs"])
    server.peak_in_flight = 0
    tell(limited)
    assert next_line(limited) == "20"
    assert server.peak_in_flight <= 3
    tell(limited)
    ended(limited)
