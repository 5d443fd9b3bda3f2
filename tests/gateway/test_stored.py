"""The reader that all of the supervisor's small JSON files share."""

import pytest

from supervisor.base.errors import UserError
from supervisor.base.stored import Versioned, load_stored


class Counts(Versioned):
    counts: dict[str, int] = {}


@pytest.mark.parametrize("rest", ['"counts": {"a": 1}', '"counts": ["of another shape"]'])
def test_a_newer_file_is_refused_and_left_alone(tmp_path, rest):
    (file := tmp_path / "counts.json").write_text(text := f'{{"version": 2, {rest}}}')
    with pytest.raises(UserError, match=r"counts\.json was written by a newer clawherd"):
        load_stored(file, Counts(1))
    assert file.read_text() == text


@pytest.mark.parametrize("content", [b"", b'{"version": 1, "cou', b"\xff", b"{}", b'{"version": 1, "counts": 3}'])
def test_a_damaged_file_is_set_aside(tmp_path, content):
    for _ in range(2):
        (file := tmp_path / "counts.json").write_bytes(content)
        assert load_stored(file, Counts(1)) == Counts(1)
    assert not file.exists()
    assert [kept.read_bytes() for kept in tmp_path.glob("counts.json.damaged.*")] == [content, content]
