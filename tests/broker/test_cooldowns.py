import pytest
import trio

from agentproc.protocol.models import ModelSpec
from supervisor.config.settings import Credential
from supervisor.gateway.broker.cooldowns import Cooldowns

MODEL, SIBLING = ModelSpec("acme", "a"), ModelSpec("acme", "b")
KEY, SPARE = Credential("one", "1"), Credential("two", "2")


@pytest.mark.parametrize(
    ("kind", "cooled"),
    [
        ("auth", [True, True, False]),
        ("billing", [True, True, False]),
        ("rate_limit", [True, False, False]),
        ("forbidden", [True, False, False]),
        ("server", [True, False, True]),
        ("overflow", [False, False, False]),
        ("invalid", [False, False, False]),
    ],
)
async def test_a_cool_down_is_no_wider_than_its_failure(kind, cooled):
    cooldowns = Cooldowns()
    for _ in range(3):
        cooldowns.failed(MODEL, KEY, kind)
    assert [cooldowns.seconds_left(*pair) > 0 for pair in ((MODEL, KEY), (SIBLING, KEY), (MODEL, SPARE))] == cooled


async def test_it_grows_with_each_round_and_ends_with_a_success(autojump_clock):
    cooldowns = Cooldowns()
    for expected in (60, 300, 1500, 3600, 3600):
        for _ in range(4):
            cooldowns.failed(MODEL, KEY, "rate_limit")
        assert cooldowns.seconds_left(MODEL, KEY) == expected
        await trio.sleep(expected)
    cooldowns.succeeded(MODEL, KEY)
    cooldowns.failed(MODEL, KEY, "server")
    assert cooldowns.status() == []
    cooldowns.failed(MODEL, KEY, "rate_limit", retry_after=7)
    assert cooldowns.seconds_left(MODEL, KEY) == 7
