"""RoundRobinSwarm: agents take turns."""

from swarms_ray.structs.answer import OutputType
from swarms_ray.structs.steps_in_turn import StepsInTurn


class RoundRobinSwarm(StepsInTurn):
    """Each agent speaks once in each loop, in list order, seeing everything so far."""

    output_type: OutputType | None = "final"
