"""Runs the application on a Serve of its own, from start to drain."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from swarms_ray.errors import ConfigError, RuntimeFault
from swarms_ray.text import one_line
from swarms_ray_serve.port import reachable_at, reserved

APPLICATION = "swarms-ray"

# Read by the processes of a Ray that we start. Our handlers never block, so threads only cost.
TUNING = {
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
    "RAY_SERVE_LOG_TO_STDERR": "0",
    "RAY_SERVE_PROXY_GC_THRESHOLD": "20000",
}


@contextmanager
def listening(application: Any, host: str, port: int) -> Iterator[Any]:
    """Yields the application's handle. Ray must be up."""
    import ray
    from ray import serve

    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    if serve.status().proxies:
        raise ConfigError(
            "Serve is running on this cluster already. Add the swarms to it with `serve deploy` or "
            "swarms_ray_serve.application, or end it with `serve shutdown`."
        )
    quiet = {"log_level": "ERROR", "enable_access_log": False}
    try:
        try:
            serve.start(http_options={"host": host, "port": port}, logging_config=quiet)
            handle = serve.run(application, name=APPLICATION)
        except (RuntimeError, ray.exceptions.RayError, serve.exceptions.RayServeException) as error:
            cause = one_line(str(error).strip().splitlines()[-1])
            raise RuntimeFault(f"The server could not start. {cause}") from None
        yield handle
    finally:
        serve.shutdown()


@contextmanager
def serving(targets: Sequence[str], host: str, port: int, **settings: Any) -> Iterator[str]:
    """Yields the server's URL. Leaving the block refuses new runs and lets the others finish."""
    for name, value in TUNING.items():
        os.environ.setdefault(name, value)
    with reserved(host, port):
        import ray

        from swarms_ray_serve.deployment import application

        with listening(application(targets, **settings), host, port) as handle:
            near = reachable_at(host)
            yield f"http://{f'[{near}]' if ':' in near else near}:{port}"
            with suppress(ray.exceptions.RayError):
                handle.broadcast("drain").results(return_exceptions=True)
