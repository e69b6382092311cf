"""Runs a HeavySwarm, a streamed chat and a sheet against a real OpenAI-compatible server.

Start one on loopback, and give this script its URL and model. With llama.cpp, and SmolLM2-135M-Instruct
converted by its `convert_hf_to_gguf.py`:

    llama-server -m smol.gguf --host 127.0.0.1 --port 8000
    python scripts/real_server_check.py http://127.0.0.1:8000/v1 smol

It checks the wire format, not the quality of the answers. A model this small can write HeavySwarm's
questions only on a server that enforces `response_format`, which `transformers serve` does not.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from swarms_ray import Agent, HeavySwarm, SpreadSheetSwarm
from swarms_ray.errors import SwarmError

SHEET = """agent_name,system_prompt,task
Poet,You write short poems.,Write two lines about rain.
Cook,You give short recipes.,How do I boil an egg?
Guide,You give short travel tips.,What should I see in Oslo?
"""


def heavy_swarm(model: str, access: dict[str, Any]) -> tuple[bool, str]:
    answer = HeavySwarm(worker_model_name=model, **access).run("Should a bakery open on Sundays?")
    return bool(answer.strip() and answer.usage.output_tokens and not answer.failures), answer


def streamed_chat(model: str, access: dict[str, Any]) -> tuple[bool, str]:
    agent, turns = Agent(model=model, **access), []
    for text in "Name three colours.", "Which of those is the warmest?":
        *events, last = agent.stream(text, session="check")
        pieces = [event.text for event in events if event.type == "text"]
        turns.append((len(pieces) > 1 and "".join(pieces) == last.text, last.usage.input_tokens))
    return all(is_whole for is_whole, _ in turns) and turns[1][1] > turns[0][1], last.text


def sheet(model: str, access: dict[str, Any]) -> tuple[bool, str]:
    home = Path(os.environ["SWARMS_RAY_HOME"])
    (home / "agents.csv").write_text(SHEET)
    swarm = SpreadSheetSwarm(
        load_path=home / "agents.csv", workspace_dir=home, model_name=model, **access
    )
    summary = swarm.run()
    return summary["tasks_completed"] == 3, summary["outputs"][0]["result"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("url")
    parser.add_argument("model")
    arguments = parser.parse_args()
    checks: list[Callable[[str, dict[str, Any]], tuple[bool, str]]] = [
        streamed_chat,
        sheet,
        heavy_swarm,
    ]
    failed = False
    with tempfile.TemporaryDirectory() as home:
        os.environ["SWARMS_RAY_HOME"] = home
        for check in checks:
            try:
                passed, said = check(arguments.model, {"base_url": arguments.url, "max_tokens": 80})
            except SwarmError as error:
                passed, said = False, repr(error)
            failed |= not passed
            print(f"{check.__name__}: {'passed' if passed else 'FAILED'}. {said[:200]!r}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
