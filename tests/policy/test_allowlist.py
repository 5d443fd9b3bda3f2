import json
import shutil
import subprocess
from contextlib import ExitStack

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentproc.protocol.frames import CallFailed
from supervisor.base.errors import UserError
from supervisor.config.schema.tools import ExecConfig
from supervisor.features.approvals import shell
from supervisor.features.approvals.allowlist import Allowlist
from supervisor.features.approvals.pending import MAX_PENDING, PendingApprovals
from supervisor.features.approvals.prompt import describe
from supervisor.features.approvals.requests import Approval
from supervisor.features.approvals.rules import host_rules
from supervisor.features.approvals.store import AllowlistEntry, add_entries, store_path
from tests.support.policy import settings_of


@pytest.fixture
def judge(home):
    def judge(line, *entries, env=None, workdir=None, **config):
        listed = [AllowlistEntry(entry) if isinstance(entry, str) else entry for entry in entries]
        allowlist = Allowlist(listed, msgspec.convert(config, ExecConfig), home.paths)
        return allowlist.judge(line, workdir or str(home.path), env or {})

    return judge


def bash(line, cwd=None):
    return subprocess.run(["bash", "-c", line], cwd=cwd, capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize(
    "line",
    [
        "echo 'a; b $(c)' \"d \\\" \\$e\" f\\ g ''",
        "echo one && echo two || echo three;",
        "echo b a | tr ' ' '\\n' | head -1 | wc -c",
        "\necho *.txt \\\n  'ü*'\necho {1,2}\n",
        "/bin/echo a#b",
    ],
)
def test_a_listed_line_does_what_it_did_before_it_was_pinned(judge, home, line):
    (home.path / "note.txt").touch()
    verdict = judge(line, "echo", "/bin/echo")
    assert verdict.miss is None
    assert verdict.command.startswith("/")
    assert bash(verdict.command, home.path) == bash(line, home.path)


@pytest.mark.parametrize(
    "line",
    ["id", "echo a; id", "echo a\nid", "echo a | id", "echo a & id", "echo $(id)", 'echo "$(id)"', "echo `id`",
     "echo $HOME", "echo a > file", "echo <(id)", "(echo a)", "A=1 echo", "echo 'open", "echo a &&", "", "./echo",
     "echo a # note", "echo a ;; echo b", "ech? a", "env echo", "head /etc/hostname", "head -n 1 notes",
     "wc --files0-from=list", "tail -f", "uniq - out", "cut -f1 -- notes", "head --line=1", "head -n", "sort"],
)  # fmt: skip
def test_anything_else_is_a_miss(judge, home, line):
    shutil.copy("/bin/true", home.path / "echo")
    assert judge(line, "echo").miss


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*"ab \t'\"\\\n#!=-é$;", "''", '""', "\\\n", "' '"]), max_size=12).map("".join))
def test_the_parser_reads_words_as_bash_does(text):
    line = f"printf '%s\\0' first {text}"
    try:
        command, *others = shell.parse(line)
    except shell.UnsupportedSyntax:
        return
    if not others:
        assert bash(line).split("\0")[:-1] == command.arguments[1:]


def test_path_patterns(judge, home):
    (home.path / "tools/deep").mkdir(parents=True)
    shutil.copy("/bin/true", home.path / "tools/deep/run")
    assert judge("tools/deep/run", "~/tools/**").command == f"{home.path}/tools/deep/run"
    assert judge("tools/deep/run", "~/tools/*").miss
    assert judge("tools/../../../../../../../../bin/true", "~/tools/**").miss
    assert not judge("run", "~/tools/deep/run", pathPrepend=["~/tools/deep"]).miss


def test_a_link_to_a_listed_program_runs_as_that_program(judge, home):
    shutil.copy("/bin/true", home.path / "real")
    (home.path / "link").symlink_to("real")
    assert judge("./link", "~/real").command == f"{home.path}/real"


def test_argument_patterns(judge):
    entry = AllowlistEntry("ls", r"^-l \S+$")
    assert judge("ls -l *", entry).command.endswith("-l '*'")
    assert judge("ls -R a", entry).miss
    assert judge("ls -l 'a\n'", entry).miss
    assert judge("ls", AllowlistEntry("ls", "(")).miss


def test_only_harmless_variables_may_be_set(judge):
    assert not judge("ls", "ls", env={"LC_ALL": "C"}).miss
    assert "PAGER" in judge("ls", "ls", env={"PAGER": "id"}).miss


def test_safe_bins_take_their_arguments_literally_and_follow_their_profiles(judge):
    assert judge("tr * x").command.endswith("tr '*' x")
    assert judge("wc -l", safeBins=[]).miss
    assert not judge("sort -rk2", safeBins=["sort"]).miss
    assert judge("sort -ro out", safeBins=["sort"]).miss
    assert judge("rev", safeBins=["rev"]).miss
    assert not judge("fold -w 9", safeBins=["fold"], safeBinProfiles={"fold": {"allowedValueFlags": ["-w"]}}).miss


def test_inline_code_needs_approval_when_strict(judge):
    assert not judge("sh -c id", "sh").miss
    assert not judge("sh script", "sh", strictInlineEval=True).miss
    verdict = judge("sh -ec id", "sh", strictInlineEval=True)
    assert "strictInlineEval" in verdict.miss
    assert not verdict.exact_pattern


def test_always_covers_the_whole_line_in_its_folder_and_nothing_else(judge):
    entry = judge("rm scratch.tmp | sh").exact_pattern
    assert judge("rm  'scratch.tmp' | sh", entry).command.startswith("/")
    assert not judge("rm  'scratch.tmp' | sh", entry).miss
    for other in ("rm scratch.tmp", "sh", "rm notes | sh", "rm scratch.tmp x | sh", "rm scratch.tmp; sh"):
        assert judge(other, entry).miss
    assert judge("rm scratch.tmp | sh", entry, workdir="/").miss
    assert judge("rm scratch.tmp | sh", entry, env={"TZ": "UTC"}).miss
    assert judge("rm *", judge("rm '*'").exact_pattern).miss
    assert not judge("ls; cd x").exact_pattern


def write_store(home, text):
    home.state.mkdir(exist_ok=True)
    store_path(home.paths).write_text(text)


def test_openclaws_store_narrows_the_config_and_survives_an_edit(home):
    store = {
        "version": 1,
        "socket": {"token": "kept"},
        "defaults": {"security": "allowlist", "ask": "off", "autoAllowSkills": False},
        "agents": {"*": {"allowlist": ["uname"]}, "default": {"allowlist": [{"pattern": "ls", "lastUsedAt": 1}]}},
    }
    write_store(home, "\ufeff" + json.dumps(store))
    loaded = settings_of({"tools": {"exec": {"security": "full", "ask": "always"}}}, home.path)
    assert add_entries(home.paths, "main", [AllowlistEntry("git"), AllowlistEntry("git")]) == 1
    rules = host_rules(loaded, loaded.agent())
    assert (rules.security, rules.ask, [*map(str, rules.allowlist)]) == ("allowlist", "always", ["uname", "ls", "git"])
    saved = json.loads(store_path(home.paths).read_text())
    del saved["agents"]["main"]
    assert saved == store


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 2}', '{"defaults": {"security": "denny"}}'])
def test_a_damaged_store_allows_nothing_and_is_left_alone(home, text):
    write_store(home, text)
    loaded = settings_of({}, home.path)
    for use in (
        lambda: host_rules(loaded, loaded.agent()),
        lambda: add_entries(home.paths, "main", [AllowlistEntry("ls")]),
    ):
        with pytest.raises(UserError, match=r"exec-approvals\.json"):
            use()
    assert store_path(home.paths).read_text() == text


def approval_of(command):
    return Approval("main", "agent:main:main", command, "/tmp", {}, "asked", can_remember=False)


def test_nobody_crowds_out_another_and_an_ended_request_cannot_be_answered():
    pending = PendingApprovals()
    with ExitStack() as waits:
        waiting = [waits.enter_context(pending.open(approval_of("ls"))) for _ in range(MAX_PENDING)]
        with pytest.raises(CallFailed, match="already wait"):
            waits.enter_context(pending.open(approval_of("ls")))
        waits.enter_context(pending.open(msgspec.structs.replace(approval_of("ls"), holder="another")))
    with pytest.raises(CallFailed, match="expired"):
        pending.answer(waiting[0].approval.id, "allow-once", "a test")


def test_a_command_cannot_hide_in_its_prompt():
    text = describe(approval_of("ls\n```\nrm\r\x1b[2K\u202e"))
    assert text.endswith("\nls\n```\nrm\\r\\x1b[2K\\u202e\n````")
