"""How many replicas there should be. Serve's own policy would not count background runs."""

from math import ceil
from typing import Any

from ray.serve.config import AutoscalingContext

RUNS = "runs"


def replicas_needed(context: AutoscalingContext) -> tuple[int, dict[str, Any]]:
    runs = sum((context.aggregated_metrics or {}).get(RUNS, {}).values())
    load = max(runs, context.total_num_requests)
    config: Any = context.config
    return max(1, ceil(load / config.target_ongoing_requests)), {}
