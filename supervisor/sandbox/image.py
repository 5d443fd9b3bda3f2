"""Building the default image."""

from collections.abc import Iterator
from pathlib import Path

from supervisor.errors import UserError
from supervisor.sandbox.engine import Engine

# An installed package holds the first, a checkout the second.
_DOCKERFILES = (Path(__file__).with_name("Dockerfile"), Path(__file__).parents[2] / "packaging/sandbox/Dockerfile")


def build_image(engine: Engine, tag: str, arguments: dict[str, str]) -> Iterator[str]:
    """Yields the engine's progress."""
    with next(filter(Path.exists, _DOCKERFILES)).open("rb") as dockerfile, engine.api() as api:
        for step in api.build(fileobj=dockerfile, tag=tag, buildargs=arguments, forcerm=True, rm=True, decode=True):
            if "error" in step:
                raise UserError(f"the image was not built: {step['error'].strip()}")
            if "stream" in step:
                yield step["stream"]
