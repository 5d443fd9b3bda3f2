"""`sudo clawherd migrate`, through the package's launcher, between two users who cannot read each other's files."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.migration.recorded import OLDER, unpack

OWNER, SERVICE = 61001, 61002
LAUNCHER = f"""
import pwd, sys
from supervisor.cli import launcher
home = sys.argv.pop(1)
pwd.getpwnam = lambda name: pwd.struct_passwd((name, "x", {SERVICE}, {SERVICE}, "", home, "/bin/false"))
sys.exit(launcher.main())
"""
SYSTEMCTL = """#!/bin/sh
cd "$(dirname "$0")"
case $2 in
  show) printf '%s\\n' LoadState=loaded UnitFileState=enabled ActiveState=active MainPID=1 NRestarts=0 StatusText= ;;
  *) echo "$2" $(ls service) >>calls ;;
esac
"""


@pytest.fixture
def homes():
    if os.geteuid():
        pytest.skip("only root can act as two users")
    if subprocess.run(["setpriv", f"--reuid={OWNER}", "env", sys.executable, "-Ic", "import supervisor"]).returncode:
        pytest.skip("other users cannot run this Python")
    with tempfile.TemporaryDirectory() as name:
        (root := Path(name)).chmod(0o755)
        unpack(OLDER, root / "owner")
        (root / "service" / ".openclaw").mkdir(parents=True)
        (root / "service" / ".openclaw" / "openclaw.json").write_text("{}")  # as the package leaves it
        (root / "systemctl").write_text(SYSTEMCTL)
        (root / "systemctl").chmod(0o755)
        for folder, user in ((root / "owner", OWNER), (root / "service", SERVICE)):
            folder.chmod(0o700)
            subprocess.run(["chown", "-R", f"{user}:{user}", folder], check=True)
        yield root


def sudo_migrate(homes):
    words = ["migrate", "--from", homes / "owner" / ".openclaw", "--yes", "--json"]
    command = [sys.executable, "-Ic", LAUNCHER, homes / "service", *words]
    return subprocess.run(command, env={"PATH": f"{homes}:{os.environ['PATH']}"}, capture_output=True, text=True)


def test_the_service_gets_a_private_home_and_owns_all_of_it(homes):
    done = sudo_migrate(homes)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["workspaces"]["garden"] == str(homes / "service" / "garden")
    assert (homes / "service" / "garden" / "beds.md").exists()
    assert (homes / "calls").read_text() == "stop\nstart garden\n"
    assert {(path.lstat().st_uid, path.lstat().st_gid) for path in (homes / "service").rglob("*")} == {(SERVICE,) * 2}


def test_a_planted_link_gives_nothing_that_only_root_can_read(homes):
    (homes / "roots").mkdir(mode=0o700)
    (homes / "roots" / "key").write_text("root's")
    (homes / "owner" / "garden").rename(homes / "owner" / "old")
    (homes / "owner" / "garden").symlink_to(homes / "roots")
    assert "Permission denied" in sudo_migrate(homes).stderr
    assert os.listdir(homes / "service") == [".openclaw"] and not (homes / "calls").exists()
