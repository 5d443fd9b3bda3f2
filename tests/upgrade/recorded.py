"""The state that `record` kept, put back as if the release had only just been killed."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.dates import Shift


class Recording:
    def __init__(self, release):
        self._folder = Path(__file__).parents[1] / "data" / f"clawherd-{release}"
        self.backup = self._folder / "backup.tar.gz"
        self.facts = json.loads((self._folder / "facts.json").read_text())

    def unpack(self, home):
        """Fill the home's state directory. Call `bring_to_today` next."""
        source, old_home = self._folder / "state-dir", self.facts["home"]
        for file in [file for file in source.rglob("*") if file.is_file()]:
            place = home.state / file.relative_to(source)
            place.parent.mkdir(parents=True, exist_ok=True)
            if file.suffix == ".sql":
                with closing(sqlite3.connect(place.with_suffix(".sqlite"))) as database:
                    database.executescript(f"PRAGMA synchronous = OFF; {file.read_text()}")
            elif file.suffix == ".json":  # A transcript stays as it is, since the index has its size.
                place.write_text(file.read_text().replace(old_home, str(home.path)))
            elif file.suffix == ".attested":
                place.with_stem(hashlib.sha256(bytes(home.workspace)).hexdigest()).write_bytes(file.read_bytes())
            else:
                place.write_bytes(file.read_bytes())
        for path in (home.state, *home.state.rglob("*")):
            path.chmod(0o700 if path.is_dir() else 0o600)

    def bring_to_today(self, home, model_url, bot_root):
        """Move every stored time, and name the servers of this test in the config."""
        shift = Shift(self.facts["time"])
        for file in [file for file in home.state.rglob("*") if file.is_file()]:
            if file.suffix == ".sqlite":
                _shift_database(file, shift)
            elif ".json" in file.name or file.suffix == ".attested":
                text = file.read_text().replace(self.facts["model"], model_url).replace(self.facts["bot"], bot_root)
                file.write_text(shift(text))


def _shift_database(path, shift):
    with closing(sqlite3.connect(path)) as database, database:
        database.create_function("shifted", 1, shift)
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in database.execute(columns).fetchall():
            database.execute(f'UPDATE "{table}" SET "{column}" = shifted("{column}")')
