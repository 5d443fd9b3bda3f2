"""Most of a command's time goes into imports, and into collecting garbage that they do not make."""

import atexit
import gc

USUAL_GC_THRESHOLD = gc.get_threshold()[0]


def start_quickly() -> None:
    """A command that runs for days restores `USUAL_GC_THRESHOLD`."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # The collections at exit then skip everything.
