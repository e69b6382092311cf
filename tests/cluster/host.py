"""A program that holds a Ray cluster. It takes one JSON order a line, and ends with its input."""

import json
import sys
from contextlib import suppress

import psutil
import ray
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.cluster_utils import Cluster

from swarms_ray_actors.network import NAMESPACE
from swarms_ray_actors.status import runtime_status

# A lost node is given up in about six seconds, not twenty.
HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_failure_threshold": 5,
}
# Declaring no TPUs stops Ray from asking a metadata server about any that it finds.
NODE = {"node_ip_address": "127.0.0.1", "resources": {"TPU": 0}}

answers, sys.stdout = sys.stdout, sys.stderr
cluster = Cluster()
nodes = {}


def start(dashboard_port):
    head = cluster.add_node(
        **NODE,
        num_cpus=0,
        include_dashboard=True,
        dashboard_host="127.0.0.1",
        dashboard_port=dashboard_port,
        dashboard_agent_listen_port=0,
        _system_config=HEALTH_CHECKS | {"worker_niceness": 0},
    )
    cluster.connect()
    return {"address": cluster.address, "head": head.node_id}


def add(cpus, environment):
    node = cluster.add_node(**NODE, num_cpus=cpus, env_vars=environment)
    nodes[node.node_id] = node
    return node.node_id


def kill(node_id):
    """As a power cut would: no process of the node gets a last word."""
    node = nodes.pop(node_id)
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    for process in [raylet, *raylet.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    cluster.remove_node(node, allow_graceful=False)


def remove(node_id):
    cluster.remove_node(nodes.pop(node_id))


def actor_names():
    named = ray.util.list_named_actors(all_namespaces=True)
    return [entry["name"] for entry in named if entry["namespace"] == NAMESPACE]


def end_actors():
    while names := actor_names():
        for name in names:
            with suppress(ValueError):
                ray.kill(ray.get_actor(name, NAMESPACE))


def demand():
    """What the autoscaler would add nodes for."""
    waiting = get_cluster_status(cluster.address).resource_demands.ray_task_actor_demand
    return [dict(each.bundle) for shapes in waiting for each in shapes.bundles_by_count]


ORDERS = {
    order.__name__: order
    for order in (start, add, kill, remove, actor_names, end_actors, demand, runtime_status)
}

try:
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(ORDERS[name](*arguments)), file=answers, flush=True)
finally:
    ray.shutdown()
    cluster.shutdown()
