"""Most of a verb's time goes into imports, and into collecting garbage that they do not make."""

import atexit
import gc

from agentproc.shared.lean_import import import_msgspec

USUAL_GC_THRESHOLD = gc.get_threshold()[0]


def start_quickly() -> None:
    """Saves two fifths of `agents list`. A verb that runs for days restores `USUAL_GC_THRESHOLD`."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # The collections at exit then pass over everything.
    import_msgspec()
