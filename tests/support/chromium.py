"""The system's Chromium, for tests."""

import shutil

from tests.support.rigs import unavailable


def require_chromium(program="chromium"):
    return shutil.which(program) or unavailable(f"{program} is not installed")
