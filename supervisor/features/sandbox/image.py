"""Building the default images."""

from collections.abc import Iterator
from pathlib import Path

from supervisor.base.errors import UserError
from supervisor.features.sandbox.engine import Engine

# An installed package holds the first, a checkout the second.
_FOLDERS = (Path(__file__).parent, Path(__file__).parents[3] / "packaging/sandbox")


def build_image(engine: Engine, recipe: str, tag: str, arguments: dict[str, str]) -> Iterator[str]:
    """Yields the engine's progress."""
    found = next(path for folder in _FOLDERS if (path := folder / recipe).exists())
    with found.open("rb") as dockerfile, engine.api() as api:
        for step in api.build(fileobj=dockerfile, tag=tag, buildargs=arguments, forcerm=True, rm=True, decode=True):
            if "error" in step:
                raise UserError(f"the image was not built: {step['error'].strip()}")
            if "stream" in step:
                yield step["stream"]
