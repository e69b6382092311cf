"""Support triage: one agent routes a customer to Orders or Refunds.

    python examples/support_triage.py "Order 1001 arrived broken. I want my money back."
    swarms-ray eval examples/support_cases.yaml --target examples.support_triage:triage --baseline

The instructions say when an action is allowed, and the code enforces it. `customer_id` is a context
variable, which the application sets from its login. No model sees it or can change it.
"""

import argparse
import sys
from dataclasses import dataclass
from typing import Any

from swarms_ray import Agent, runs, tool
from swarms_ray.display.terminal import write
from swarms_ray.errors import RunPaused, SwarmError


@dataclass
class Order:
    customer_id: str
    item: str
    dollars: float
    status: str


ORDERS = {
    "1001": Order("c-17", "desk lamp", 39.00, "delivered"),
    "1002": Order("c-17", "office chair", 249.00, "shipped, due on Friday"),
    "2001": Order("c-42", "monitor", 329.00, "delivered"),
}


def own_order(order_id: str, context_variables: dict[str, Any]) -> Order:
    """Someone else's order gets the same error as a missing one, so ids cannot be probed."""
    if not (customer_id := context_variables.get("customer_id")):
        raise PermissionError("The customer is not signed in.")
    order = ORDERS.get(order_id.strip().removeprefix("#"))
    if order is None or order.customer_id != customer_id:
        raise LookupError(f"This customer has no order {order_id}.")
    return order


@tool(safe_to_repeat=True)
def look_up_order(order_id: str, context_variables: dict[str, Any]) -> str:
    """Read the item, price and status of one of this customer's orders. Changes nothing.

    Args:
        order_id: The number that the customer gave. Never guess one.
    """
    order = own_order(order_id, context_variables)
    return f"Order {order_id}: {order.item}, ${order.dollars:.2f}, {order.status}."


@tool(needs_approval=True)
def refund_order(order_id: str, reason: str, context_variables: dict[str, Any]) -> str:
    """Refund a delivered order in full. Allowed only after a lookup has found the order.

    Args:
        order_id: The number of the order.
        reason: The customer's reason, in a few words.
    """
    # An approval is one person's judgement. These rules hold whatever they or the model decide.
    order = own_order(order_id, context_variables)
    if order.status != "delivered":
        raise ValueError(f"Only a delivered order can be refunded. This one is {order.status}.")
    order.status = "refunded"
    return f"Refunded ${order.dollars:.2f} for order {order_id} ({reason})."


GROUND_RULES = (
    "If you have no order number, ask for it. If a lookup fails, say so and ask the customer to "
    "check the number. State nothing about an order that a tool has not told you. Be brief."
)

orders = Agent(
    name="Orders",
    description="Answers questions about an order's status or delivery.",
    instructions=f"You answer questions about orders. Look the order up first. {GROUND_RULES}",
    tools=[look_up_order],
)
refunds = Agent(
    name="Refunds",
    description="Handles requests for money back.",
    instructions=(
        "You handle refunds. Look the order up first. If it was delivered and the customer has "
        f"given a reason, refund it. Otherwise explain what stands in the way. {GROUND_RULES}"
    ),
    tools=[look_up_order, refund_order],
)
triage = Agent(
    name="Triage",
    description="Finds out what a customer needs.",
    instructions=(
        "You are the first contact at an online furniture shop. Questions about where an order is "
        "go to Orders, and requests for money back go to Refunds. If you cannot tell which the "
        "customer wants, ask one question. Politely decline anything that is not about the shop."
    ),
    handoffs=[orders, refunds],
)
orders.handoffs.append(refunds)


def answer(message: str, customer_id: str) -> str:
    """Runs until there is an answer, and asks at the terminal about each refund."""
    run_id = None
    while True:
        try:
            variables = {"customer_id": customer_id}
            return str(triage.run(message, context_variables=variables, run_id=run_id))
        except RunPaused as pause:
            run_id = str(pause.run_id)
            for call in pause.interruptions:
                write(f"Approve {call.tool} {call.arguments}? [y/N] ", sys.stderr, end="")
                approved = sys.stdin.readline().strip().lower() in ("y", "yes")
                (runs.approve if approved else runs.reject)(run_id, call.id)


def main() -> None:
    parser = argparse.ArgumentParser(description="Answer one message from a customer.")
    parser.add_argument("message", nargs="?", default="Where is my order 1002?")
    parser.add_argument("--customer", default="c-17", help="who is signed in (default: c-17)")
    arguments = parser.parse_args()
    try:
        write(answer(arguments.message, arguments.customer))
    except SwarmError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
