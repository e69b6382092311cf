"""OpenTelemetry spans for runs."""

from swarms_ray.caller.listeners import Listener
from swarms_ray.engine.plan import Task


def listener_for(task: Task) -> Listener | None:
    """Called as each run is made. None unless the user has configured a collector."""
    return None
