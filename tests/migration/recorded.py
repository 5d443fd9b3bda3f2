"""The homes that `live_in` left, as small test data with none of OpenClaw's prose in it.

    python -m tests.migration.recorded HOME VERSION

A database is kept as the rows of the tables that matter, in `NAME.sqlite.json`.
"""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from supervisor.base.foreign_database import foreign_database, has_table
from tests.support.dates import Shift

DATA = Path(__file__).parent.parent / "data"
OLDER, NEWER = "2026.6.11", "2026.9.6"
NEUTRAL_HOME = "/home/owner"
RECORDED_AT = 1_798_889_400  # Set it again after recording.

_FILES = (
    *(".openclaw/openclaw.json", ".openclaw/exec-approvals.json", ".openclaw/credentials/*.json", "garden/beds.md"),
    *(
        ".openclaw/skills/*/SKILL.md",
        ".openclaw/agents/*/sessions/sessions.json",
        ".openclaw/agents/*/sessions/*.jsonl",
    ),
)
_DATABASES = (".openclaw/state/openclaw.sqlite", ".openclaw/agents/*/agent/openclaw-agent.sqlite")
_TABLES = {
    **dict.fromkeys(("auth_profile_store", "channel_pairing_allow_entries", "exec_approvals_config"), "1"),
    **dict.fromkeys(("session_nodes", "session_windows", "transcript_events", "cron_jobs"), "1"),
    "config_machine_state": "state_key LIKE 'auth%'",
}
_PROSE_FIELDS = ("skillsSnapshot", "systemPromptReport", "sessionDiffBaseline")
_PROSE_PHRASES = r"Successfully [\w .]+|\*\*Turn [^*]+\*\*"


def unpack(version, home, model_url="", bot_root="", written_home=None):
    """Make `home` as OpenClaw left it just now, with no job overdue. Its files name `written_home`, or itself."""
    changes = {
        NEUTRAL_HOME: written_home or str(home),
        "http://model.invalid/v1": model_url,
        "http://bot.invalid": bot_root,
    }
    shift = Shift(RECORDED_AT)
    for file in (folder := DATA / f"openclaw-{version}").rglob("*.*"):
        text = shift(file.read_text())
        for old, new in changes.items():
            text = text.replace(old, new or old)
        place = home / re.sub("^state-dir", ".openclaw", str(file.relative_to(folder)))
        place.parent.mkdir(parents=True, exist_ok=True)
        if place.name.endswith(".sqlite.json"):
            _build_database(place.with_suffix(""), json.loads(text))
        else:
            place.write_text(text)


def _build_database(path, tables):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = OFF")
        for name, table in tables.items():
            database.execute(f"CREATE TABLE {name} ({', '.join(table['columns'])})")
            for row in table["rows"]:
                values = [bytes.fromhex(cell["hex"]) if isinstance(cell, dict) else cell for cell in row]
                database.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", values)


def record(home, version):
    shutil.rmtree(folder := DATA / f"openclaw-{version}", ignore_errors=True)
    texts = {
        file: file.read_text() for pattern in _FILES for file in home.glob(pattern) if ".trajectory" not in file.name
    }
    texts = {file: _without_prose(text, indent=2) if file.suffix == ".json" else text for file, text in texts.items()}
    texts |= dict.fromkeys(home.rglob("AGENTS.md"), "Be brief.\n")
    texts |= {Path(f"{file}.json"): _dump(file) for pattern in _DATABASES for file in home.glob(pattern)}
    for file, text in texts.items():
        text = re.sub(r"http://127.0.0.1:\d+/v1", "http://model.invalid/v1", text.replace(str(home), NEUTRAL_HOME))
        text = re.sub(_PROSE_PHRASES, "(removed)", text)
        place = folder / str(file.relative_to(home)).replace(".openclaw", "state-dir")
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(re.sub(r"http://127.0.0.1:\d+", "http://bot.invalid", text).rstrip() + "\n")


def _dump(path):
    tables = {}
    with foreign_database(path) as database:
        for name in (name for name in _TABLES if has_table(database, name)):
            cursor = database.execute(f"SELECT * FROM {name} WHERE {_TABLES[name]}")
            tables[name] = {
                "columns": [column for column, *_ in cursor.description],
                "rows": [list(map(_cell, row)) for row in cursor],
            }
    return json.dumps(tables, ensure_ascii=False, indent=0)


def _cell(value):
    if isinstance(value, bytes):
        return {"hex": value.hex()}
    return _without_prose(value) if isinstance(value, str) and value.startswith("{") else value


def _without_prose(text, indent=None):
    def cleaned(fields):
        if "declarationKey" in fields:  # a job that OpenClaw made for itself
            fields["payload"] = {"kind": fields["payload"]["kind"], "message": "(removed)"}
        return {name: value for name, value in fields.items() if name not in _PROSE_FIELDS}

    return json.dumps(json.loads(text, object_hook=cleaned), ensure_ascii=False, indent=indent)


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve(), sys.argv[2])
