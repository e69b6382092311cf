"""`swarms-ray chat`."""

from typing import Any

import click

from swarms_ray.cli import common


@click.command()
@click.argument("target")
@click.option("--session", metavar="ID", help="Continue this conversation, or start it.")
@click.option("--model", metavar="NAME", help="Use this model for every agent.")
@common.spending_options
def chat(target: str, session: str | None, model: str | None, **options: Any) -> None:
    """Talk with the agent or swarm at TARGET: module:object, or a swarm file.

    Ctrl-C stops a reply, and Ctrl-D leaves. A budget holds for each turn.
    """
    from swarms_ray.cli.chatting import Chat
    from swarms_ray.loading.targets import load_target

    spending = common.Spending(options)
    loaded = load_target(target)
    loaded.apply_limits()
    Chat(loaded, session, spending, model).go()
