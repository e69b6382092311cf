"""The one retry policy. Transports make single attempts."""

import random

from swarms_ray.errors import ModelError

LONGEST_RETRY_AFTER = 300.0
# How often a piece of work is sent again because its actor died. More would be a crash loop.
MOST_ACTOR_LOSSES = 12
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30.0


def wait_before_retry(error: ModelError, retries_made: int, retries_allowed: int) -> float | None:
    """Seconds to wait, or None to give up."""
    if not error.transient or retries_made >= retries_allowed:
        return None
    if error.retry_after is not None and error.retry_after > LONGEST_RETRY_AFTER:
        return None
    # The jitter keeps callers that failed together from returning together.
    if error.retry_after is not None:
        return error.retry_after + random.uniform(0, min(_FIRST_WAIT, error.retry_after / 4 + 0.05))
    return min(_LONGEST_WAIT, _FIRST_WAIT * 2.0 ** min(retries_made, 10)) * random.uniform(0.6, 1)
