"""A mix of runs whose right answers are known, and the model that they talk to."""

import re
from collections import Counter

from swarms_ray import Agent, Budget, HeavySwarm, SequentialWorkflow, Swarm
from swarms_ray.testing import Call, Reply, Request

_ORDER = re.compile(r"order-\d+")


def right_reply(request: Request) -> Reply | None:
    """Each answer names the order and counts what it was shown, so a lost step changes the last."""
    [order] = set(_ORDER.findall(request.text))
    if request.schema:
        names = request.schema["properties"]
        return Reply("{" + ", ".join(f'"{name}": "What of {order}?"' for name in names) + "}")
    if "transfer_to_billing" in request.tools:
        return Reply(calls=[Call("transfer_to_billing")])
    if "charge" in request.tools and "charged" not in request.text:
        return Reply(calls=[Call("charge", {"order": order})])
    return Reply(
        f"{order} settled after {request.text.count('settled') + request.text.count('charged')}"
    )


class Mix:
    def __init__(self, **settings: object) -> None:
        self.charges: Counter[str] = Counter()
        self._settings = settings

    def charge(self, order: str) -> str:
        self.charges[order] += 1
        return "charged"

    async def is_right(self, number: int) -> bool:
        """Make one run, of the kind that its number chooses."""
        order, settings = f"order-{number}", self._settings
        billing = Agent(name="billing", tools=[self.charge], **settings)
        match number % 6:
            case 0:
                answer, shown = await HeavySwarm(**settings).arun(order, run_id=order), 4
            case 1:
                events = [
                    event
                    async for event in HeavySwarm(variant="medium", **settings).stream(
                        order, run_id=order
                    )
                ]
                answer, shown = events[-1].text, 3
            case 2:
                answer, shown = await billing.arun(order, run_id=order, session=order), 1
            case 3:
                triage = Agent(name="triage", handoffs=[billing], **settings)
                response = await Swarm().arun(
                    triage, [{"role": "user", "content": order}], run_id=order
                )
                answer, shown = response.messages[-1]["content"], 1
            case 4:
                chain = [Agent(name=name, **settings) for name in ("first", "second", "third")]
                workflow = SequentialWorkflow(agents=chain, output_type="final")
                answer, shown = await workflow.arun(order, run_id=order, budget=Budget(usd=50)), 2
            case _:
                answer, shown = (
                    await Agent(transport="litellm", **settings).arun(order, run_id=order),
                    0,
                )
        return bool(answer == f"{order} settled after {shown}")
