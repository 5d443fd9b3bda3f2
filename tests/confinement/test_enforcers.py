import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.rigs import unavailable

CHECK = Path(__file__).with_name("check")
UNAVAILABLE = 77


@pytest.mark.parametrize("user", ["root", "plain"])
@pytest.mark.parametrize("enforcer", ["namespaces", "landlock"])
def test_every_case_holds(enforcer, user):
    if user == "root" and os.geteuid():
        pytest.skip("the tests do not run as root")
    become = ["--user", "nobody"] if user == "plain" and not os.geteuid() else []
    done = subprocess.run([sys.executable, CHECK, enforcer, *become], capture_output=True, text=True)
    if done.returncode == UNAVAILABLE:
        unavailable(f"this host does not offer {enforcer}")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok     ordinary_work_runs" in done.stdout
