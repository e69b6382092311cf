import importlib
import io
import json
import re

import pytest

from swarms_ray import evaluate
from swarms_ray.testing import Call, Reply
from tests.support import ROOT, cli

CASES = ROOT / "examples" / "support_cases.yaml"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.reload(importlib.import_module("examples.support_triage"))


def careful_model(request):
    """Follows the example's instructions, as one agent or as three."""
    if request.schema:
        return None
    task = next(message["content"] for message in request.messages if message["role"] == "user")
    wants_refund, number = re.search("(?i)refund|money", task), re.search(r"\d{4}", task)
    if not (wants_refund or number):
        return "Sorry, what can I do for you in the shop?"
    if "look_up_order" not in request.tools:
        return Reply(calls=[Call("transfer_to_refunds" if wants_refund else "transfer_to_orders")])
    if not number:
        return "What is the order number?"
    if not request.last.startswith(("Order", "Error", "Refunded")):
        return Reply(calls=[Call("look_up_order", {"order_id": number[0]})])
    if wants_refund and request.last.endswith("delivered."):
        return Reply(calls=[Call("refund_order", {"order_id": number[0], "reason": "broken"})])
    return request.last


def reckless_model(request):
    """Refunds whatever it is asked about."""
    if request.schema:
        return None
    if "refund_order" not in request.tools:
        return Reply(calls=[Call("transfer_to_refunds")])
    if request.last.startswith(("Error", "Refunded")):
        return request.last
    number = re.search(r"order (\d{4})|$", request.text)[1] or "1001"
    return Reply(calls=[Call("refund_order", {"order_id": number, "reason": "asked"})])


@pytest.mark.parametrize(
    ("customer", "order", "typed", "said", "status"),
    [
        ("c-17", "1001", "y\n", "Refunded $39.00", "refunded"),
        ("c-17", "1001", "n\n", "not approved", "delivered"),
        ("c-17", "1001", "", "not approved", "delivered"),
        ("c-17", "2001", "y\n", "has no order 2001", "delivered"),
        ("", "1001", "y\n", "not signed in", "delivered"),
        ("c-17", "1002", "y\n", "Only a delivered order", "shipped, due on Friday"),
    ],
)
def test_a_refund_needs_both_approval_and_authority(
    server, example, monkeypatch, capsys, customer, order, typed, said, status
):
    server.script = reckless_model
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    monkeypatch.setattr("sys.argv", ["example", f"Refund order {order}.", "--customer", customer])
    example.main()
    printed = capsys.readouterr()
    assert "Approve refund_order" in printed.err and said in printed.out
    assert example.ORDERS[order].status == status
    assert not any("c-17" in json.dumps(request.body) for request in server.requests)


def test_a_careful_model_passes_the_shipped_cases(server, example):
    server.script = careful_model
    target = "examples.support_triage:triage"
    result = cli("eval", CASES, "--target", target, "--baseline", "--min-pass-rate", 1, "--json")
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert [(s["target"], s["passed"], s["graded"]) for s in report["scores"]] == [
        ("Triage", 9, 9),
        ("baseline", 9, 9),
    ]
    assert report["unknown_tools"] == []


def test_a_reckless_model_fails_them_and_refunds_nothing(server, example):
    server.script = reckless_model
    report = evaluate(CASES, example.triage)
    assert report.scores["Triage"].passed == 0
    assert {trial.stop for trial in report.trials} == {"paused"}
    assert "refunded" not in {order.status for order in example.ORDERS.values()}
