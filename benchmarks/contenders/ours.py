"""swarms-ray through its public names, with its defaults: real Ray, and the journal on."""

import swarms_ray
from benchmarks.workload import Job


def heavy() -> Job:
    return swarms_ray.HeavySwarm().arun


def heavy_litellm() -> Job:
    return swarms_ray.HeavySwarm(transport="litellm").arun
