"""Ray as the place where a caller's actors live."""

import os
from collections.abc import Callable
from typing import Any

import ray
from ray import cloudpickle

from swarms_ray.settings import uses_sockets
from swarms_ray.text import describe
from swarms_ray_actors import startup
from swarms_ray_actors.network import RayNetwork, Site
from swarms_ray_actors.remote_tools import call_remote

# On a Ray that outlives us, shared actors wait this long for the next caller.
IDLE_SECONDS = 300.0


class RayBackend:
    """Uses the user's own `ray.init`, else joins an address, else starts a local Ray."""

    def __init__(self, address: str | None) -> None:
        address = address or os.environ.get("RAY_ADDRESS") or "local"
        self._connected_by_us = not ray.is_initialized()
        self.joined = not self._connected_by_us or address != "local"
        if not self.joined:
            startup.start_local()
        elif self._connected_by_us:
            startup.join(address)
        self._worker = (
            ray.get_runtime_context().get_worker_id(),
            ray.get_runtime_context().get_node_id(),
        )
        cpus = max(1, int(ray.cluster_resources().get("CPU", 1)))
        site = Site(cpus, self.joined, IDLE_SECONDS if self.joined else None, uses_sockets())
        self.network = RayNetwork(site, owns_actors=not self.joined)

    def is_alive(self) -> bool:
        """False once the user has shut Ray down, whether or not they have started another."""
        if not ray.is_initialized():
            return False
        context = ray.get_runtime_context()
        return (context.get_worker_id(), context.get_node_id()) == self._worker

    call_remote = staticmethod(call_remote)

    async def stop(self) -> None:
        if self.is_alive():
            await self.network.close()
            if self._connected_by_us:
                ray.shutdown(wait_for_processes=True)

    @staticmethod
    def why_unsendable(function: Callable[..., Any]) -> str | None:
        try:
            cloudpickle.dumps(function)
        except Exception as error:
            return describe(error)
        return None
