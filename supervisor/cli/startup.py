"""Most of a verb's time goes into imports, and into collecting garbage that they do not make."""

import atexit
import gc
import sys
from importlib import import_module

USUAL_GC_THRESHOLD = gc.get_threshold()[0]


def start_quickly() -> None:
    """Saves two fifths of `agents list`. A verb that runs for days restores `USUAL_GC_THRESHOLD`."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # The collections at exit then pass over everything.
    # msgspec needs it only for older Pythons, but takes it, and with it `inspect`, wherever it is installed.
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        import_module("msgspec")
        del sys.modules["typing_extensions"]
