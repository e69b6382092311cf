"""The Ray Serve application that puts swarms behind HTTP."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from swarms_ray_serve.deployment import application as application
    from swarms_ray_serve.deployment import build as build

# Serve's controller imports the scaling policy, and has no use for the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submod_attrs={"deployment": ["application", "build"]}
)
