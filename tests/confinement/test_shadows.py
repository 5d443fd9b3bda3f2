import subprocess
from pathlib import Path

from agentproc.shared.home_links import link_home, survey_home
from supervisor.cli.doctor.shadows import shadows
from tests.support.policy import settings_of


def test_shadows_are_found_and_the_remedy_merges_them(tmp_path):
    opened = {"clawherd": {"defaults": {"writable": ["~/My Music"]}}}
    plan = settings_of(opened, tmp_path).agents["main"].spec.confinement
    own = Path(plan.home)
    for folder in ("My Music", ".local/share/khal", "Documents", ".cache"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("My Music/list", ".local/share/khal/db", ".cache/pip", "scratch/a"):
        (own / name).parent.mkdir(parents=True)
        (own / name).write_text(name)
    (own / "Documents/empty").mkdir(parents=True)
    assert len(list(shadows(plan))) == 2

    link_home(plan, survey_home(plan))

    assert [(own / name).resolve() for name in ("Documents", "My Music")] == [
        tmp_path / "Documents",
        tmp_path / "My Music",
    ]
    calendar, music = shadows(plan)
    assert '"~/.local/share/khal" to clawherd.agents.main.writable' in calendar.remedy
    for finding in (calendar, music):
        subprocess.run(finding.remedy.split("`")[1], shell=True, check=True)
    for name in ("My Music/list", ".local/share/khal/db"):
        assert (tmp_path / name).read_text() == name
