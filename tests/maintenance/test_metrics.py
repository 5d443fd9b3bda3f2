import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.support.fake_model import Reply


def test_a_scrape_counts_turns_and_tokens(gateway, model):
    gateway.start()
    model.script(*[Reply("yes", input_tokens=100, output_tokens=7)] * 2, Reply(status=400))
    assert [gateway.post("hello").status_code for _ in range(3)][:2] == [200, 200]
    assert httpx2.get(f"{gateway.url}/metrics").status_code == 401
    families = text_string_to_metric_families(gateway.http.get("/metrics").text)
    samples = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert samples["clawherd_turns_total", "answered", "main"] == 2
    assert samples["clawherd_turns_total", "failed", "main"] == 1
    assert samples["clawherd_turn_seconds_count", "main"] == 3
    assert samples["clawherd_tokens_total", "main", "output"] == 14
    assert samples["clawherd_up", "agent", "main"] == 1
    assert samples["clawherd_memory_bytes", "agent", "main"] > 1 << 20
