"""Runs unchanged on a laptop and as a Ray job: python my_swarm.py [RUN_ID]"""

import sys

from warehouse import units_in_stock

from swarms_ray import Agent

clerk = Agent(
    name="Clerk",
    instructions="You answer questions about stock. Look each item up.",
    tools=[units_in_stock],
)

if __name__ == "__main__":
    run_id = sys.argv[1] if len(sys.argv) > 1 else None
    print(clerk.run("Can we ship ten bells today?", run_id=run_id))
