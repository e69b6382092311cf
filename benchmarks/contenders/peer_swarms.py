"""The `swarms` package's own SpreadSheetSwarm, with the faster backend of its `fast` extra."""

from swarms import Agent, SpreadSheetSwarm

from benchmarks.workload import MODEL


def sheet(path: str, workspace: str) -> int:
    # Its constructor refuses `load_path` without agents. An agent that has no task never runs.
    swarm = SpreadSheetSwarm(
        agents=[Agent(agent_name="unused", model_name=MODEL)],
        load_path=path,
        save_file_path=f"{workspace}/results.csv",
        autosave=True,
    )
    swarm.load_from_csv()
    for agent in swarm.agents:
        agent.print_on = False
    swarm.run()
    return int(swarm.tasks_completed)
