"""Asks a running Ray what swarms-ray is doing on it."""

from typing import Any

import ray
from ray.util import list_named_actors

from swarms_ray_actors.network import NAMESPACE

_ANSWER_SECONDS = 3


def runtime_status() -> dict[str, Any]:
    """An actor that does not answer is still starting, or cannot be placed."""
    asked: dict[str, Any] = {}
    for entry in list_named_actors(all_namespaces=True):
        named: Any = entry
        if named["namespace"] == NAMESPACE:
            try:
                asked[named["name"]] = ray.get_actor(named["name"], NAMESPACE).report.remote()
            except ValueError:
                continue
    ray.wait(list(asked.values()), num_returns=len(asked), timeout=_ANSWER_SECONDS)
    actors = []
    for name in sorted(asked):
        try:
            report: Any = ray.get(asked[name], timeout=0)
            actors.append({"name": name, "state": "ready", **report})
        except ray.exceptions.GetTimeoutError:
            actors.append({"name": name, "state": "pending"})
        except ray.exceptions.RayError:
            continue
    nodes = [
        {
            "id": node["NodeID"],
            "address": node["NodeManagerAddress"],
            "cpus": node["Resources"].get("CPU", 0),
            "actors": sum(actor.get("node") == node["NodeID"] for actor in actors),
        }
        for node in ray.nodes()
        if node["Alive"]
    ]
    return {
        "address": ray.get_runtime_context().gcs_address,
        "nodes": nodes,
        "actors": actors,
        "runs": [run for actor in actors for run in actor.pop("runs", ())],
        "limits": {k: v for actor in actors for k, v in actor.pop("limits", {}).items()},
        "throttled": [each for actor in actors for each in actor.pop("throttled", ())],
    }
