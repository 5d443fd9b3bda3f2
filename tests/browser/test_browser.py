"""Real Chromium behind a real gateway, on pages served from loopback. No other host is even looked up."""

import contextlib
import json
import re
import socket
import subprocess

import psutil
import pytest

from tests.support.chromium import require_chromium
from tests.support.gateway import eventually, is_gone, merged
from tests.support.rigs import SCRIPTS, exclusively, shared_rig
from tests.support.site import Page, Site, localhost_tls, pdf_of, redirect

pytestmark = pytest.mark.chromium

POLICY = {"hostnameAllowlist": ["localhost", "127.0.0.1"], "allowedHostnames": ["localhost"]}
FORM = """<title>Shop</title><form method=post action=/order><input name=who aria-label=Name>
<select name=size aria-label=Size><option>small<option>big</select><button>Order</button></form>
<button onclick="this.textContent = confirm('Sure?') ? 'Gone' : 'Kept'">Delete</button>
<a href=/who target=_blank>Account</a><script>console.log('ready')</script>"""


@pytest.fixture
def site():
    with Site() as site:
        site.pages = {
            "/": Page(FORM),
            "/order": lambda visit: Page(f"Got {visit.body.decode()}", headers={"Set-Cookie": "user=ana; Max-Age=999"}),
            "/who": lambda visit: Page(f"Cookie: {visit.headers.get('cookie')}"),
        }
        yield site


def config(more=None):
    return merged({"browser": {"ssrfPolicy": POLICY}, "agents": {"list": [{"id": "main"}, {"id": "kids"}]}}, more or {})


def browser_of(gateway, **options):
    return lambda action, **arguments: gateway.use_tool("browser", {"action": action, **arguments}, **options)


def ref(snapshot, element):
    found = re.search(rf"{element}.*?\[ref=(\w+)\]", snapshot)
    assert found, snapshot
    return found[1]


def order(browser, site):
    page = browser("open", url=site.url)
    assert "EXTERNAL_UNTRUSTED_CONTENT" in page and "Tab t1: Shop" in page, page
    browser("act", kind="type", ref=ref(page, 'textbox "Name"'), text="Zoë")
    browser("act", request={"kind": "select", "ref": ref(page, 'combobox "Size"'), "values": ["big"]})
    assert f"{site.url}/order" in browser("act", kind="click", ref=ref(page, 'button "Order"'))
    assert "Got who=Zo%C3%AB&size=big" in browser("snapshot")
    assert not any("proxy-authorization" in visit.headers for visit in site.visits)


def stays_off_private_addresses(browser, site):
    with Site() as private:
        there = private.by_address
        site.pages["/hop"] = redirect(there)
        site.pages["/busy"] = Page(f"<img src={there}/a><iframe src={there}/b></iframe><a href={there}/c>Away</a>")
        for url in (there, f"{site.url}/hop", there.replace("http", "https")):
            assert "127.0.0.1 is a private or local address" in browser("navigate", url=url)
        page = browser("navigate", url=f"{site.url}/busy")
        away = ref(page, 'link "Away"')
        socket_fails = f"new Promise(end => new WebSocket('{there.replace('http', 'ws')}').onerror = end)"
        script = f"() => {socket_fails}.then(() => fetch('{there}', {{mode: 'no-cors'}})).catch(() => 'no')"
        assert '"no"' in browser("act", kind="evaluate", fn=script)
        assert "private or local address" in browser("act", kind="click", ref=away)
        assert private.connections == 0


def test_using_a_site(gateway, site, tmp_path):
    require_chromium()
    gateway.start(config({"browser": {"extraArgs": ["--ignore-certificate-errors"]}}))
    browser = browser_of(gateway)
    assert "not running" in browser("status") and not gateway.status()["helpers"]
    order(browser, site)

    page = browser("navigate", url=site.url)
    assert "log: ready" in browser("console")
    assert "Sure?) was dismissed" in browser("act", kind="click", ref=ref(page, 'button "Delete"'))
    browser("dialog", accept=True)
    browser("act", kind="click", ref=ref(page, 'button "Delete"'))
    assert 'button "Gone"' in browser("snapshot", interactive=True)
    assert "take a new `snapshot`" in browser("act", kind="click", ref="e999")
    saved = browser("screenshot", fullPage=True).partition("Saved as ")[2].split()[0]
    assert "data:image/jpeg;base64," in json.dumps(gateway.model.requests[-1].body)
    assert "1280x720" in gateway.use_tool("read", {"path": saved})

    browser("act", kind="click", ref=ref(page, 'link "Account"'))
    eventually(lambda: "Tab t2" in browser("tabs"))
    assert "No tab is open" in browser_of(gateway, session="other")("tabs")
    assert "Tab t2" not in browser("close", targetId="t2")

    with Site(localhost_tls(tmp_path)) as secure:
        secure.pages["/"] = Page("over TLS")
        assert "over TLS" in browser("navigate", url=secure.url)

    (helper,) = gateway.status()["helpers"]
    processes = psutil.Process(helper["pid"]).children(recursive=True)
    browser("stop")
    assert all(is_gone(process.pid) for process in processes)
    assert "user=ana" in browser("open", url=f"{site.url}/who")
    assert "Cookie: None" in browser_of(gateway, agent="kids")("open", url=f"{site.url}/who")


@pytest.mark.parametrize("enforcer", ["auto", "landlock"])
def test_guards(gateway, site, enforcer):
    require_chromium("chromium" if enforcer == "auto" else "chromium-headless-shell")
    gateway.start(config({"clawherd": {"confinement": {"enforcer": enforcer}}}))
    browser = browser_of(gateway)
    stays_off_private_addresses(browser, site)
    for url in (f"file://{__file__}", f"view-source:file://{__file__}", "chrome://version"):
        assert "must begin with http" in browser("open", url=url)
    browser("navigate", url="about:blank")
    browser("act", kind="evaluate", fn=f"() => {{ location = 'file://{__file__}' }}")
    assert "Real Chromium" not in browser("snapshot")

    (helper,) = gateway.status()["helpers"]
    family = [(root := psutil.Process(helper["pid"])), *root.children(recursive=True)]
    pids = {process.pid for process in family}
    (proxy,) = (each.laddr for each in psutil.net_connections("tcp") if each.status == "LISTEN" and each.pid in pids)
    with socket.create_connection(proxy) as stranger:
        stranger.sendall(f"GET {site.url}/ HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert b" 407 " in stranger.recv(100)

    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            if "chrom" in process.name():
                process.kill()
    eventually(lambda: gateway.status()["helpers"][0]["restarts"])
    assert "Shop" in browser("open", url=site.url)
    gateway.reload(config({"clawherd": {"confinement": {"enforcer": enforcer}}, "browser": {"evaluateEnabled": False}}))
    assert "browser.evaluateEnabled" in browser("act", kind="wait", fn="true")


def test_it_says_what_is_missing(gateway, site):
    gateway.home.env["PATH"] = "/nowhere"
    gateway.start(config({"browser": {"executablePath": "/no/chromium"}}))
    assert "correct or remove it" in browser_of(gateway)("open", url=site.url)
    gateway.reload(config())
    assert "apt install chromium" in browser_of(gateway)("open", url=site.url)


@pytest.fixture
def engine(home):
    import docker

    with shared_rig("docker") as exported:
        with exclusively("docker") as folder:
            subprocess.run([SCRIPTS / "docker.sh", "browser", folder], check=True)
        home.env |= exported
        client, ours = docker.DockerClient(exported["DOCKER_HOST"]), {"label": f"clawherd.state={home.state}"}

        def containers():
            return client.containers.list(all=True, filters=ours, ignore_removed=True)

        yield containers
        for container in containers():
            if not container.attrs["HostConfig"]["AutoRemove"]:
                container.remove(force=True)
        client.close()


@pytest.mark.docker
@pytest.mark.timeout(400)
def test_a_sandbox_has_its_own_browser(engine, gateway, site, home):
    def sandboxed(**browser):
        prefix = f"openclaw-sbx-{site.server_port}-"
        browser = {"containerPrefix": f"{prefix}browser-", "autoStartTimeoutMs": 60_000, **browser}
        sandbox = {"mode": "all", "docker": {"image": "rig-base", "containerPrefix": prefix}, "browser": browser}
        tools = {"sandbox": {"tools": {"alsoAllow": ["browser"]}}}
        return config({"agents": {"defaults": {"sandbox": sandbox}}, "tools": tools})

    def browsers():
        return [container for container in engine() if "browser" in container.name]

    gateway.start(sandboxed())
    browser = browser_of(gateway)
    assert "sandbox.browser.enabled" in browser("open", url=site.url)
    gateway.reload(sandboxed(enabled=True))
    assert "clawherd sandbox build --browser" in browser("open", url=site.url)
    gateway.reload(sandboxed(enabled=True, image="rig-browser"))
    assert "allowHostControl" in browser("open", url=site.url, target="host")
    order(browser, site)
    stays_off_private_addresses(browser, site)
    (container,) = browsers()
    assert container.attrs["HostConfig"]["NetworkMode"] == "none"
    assert container.name in home.cli("sandbox", "list").stdout

    home.cli("sandbox", "build", "--browser", "--base-image", "rig-browser", "--packages", "", "--tag", "built-browser")
    landlock = {"clawherd": {"confinement": {"enforcer": "landlock"}}}
    gateway.reload(sandboxed(enabled=True, image="built-browser") | landlock)
    assert "user=ana" in browser("open", url=f"{site.url}/who")
    assert "Cookie: None" in browser_of(gateway, agent="kids")("open", url=f"{site.url}/who")
    assert len(browsers()) == 2
    gateway.process.kill()
    eventually(lambda: not browsers())


def test_a_form_is_filled_at_once_and_files_are_not_skipped_in_silence(gateway, site):
    require_chromium()
    site.pages["/"] = Page(FORM.replace("<button>", "<input type=checkbox name=gift><button>") + "<a href=/zip>Zip</a>")
    site.pages["/zip"] = Page(b"PK\0\0", "application/zip")
    site.pages["/menu"] = Page(pdf_of("Soup"), "application/pdf")
    browser = browser_of(gateway.start(config()))
    assert "`web_fetch` reads" in browser("open", url=f"{site.url}/menu")
    assert "cannot open or save" in browser("open", url=f"{site.url}/zip")
    page = browser("open", url=site.url)
    values = {"textbox": 7, "combobox": "big", "checkbox": "on"}
    browser("act", kind="fill", fields=[{"ref": ref(page, name), "value": value} for name, value in values.items()])
    told = [browser("act", kind="click", ref=ref(page, 'link "Zip"'))]
    eventually(lambda: told.append(browser("focus")) or "/zip is a file" in "".join(told), "word of the download")
    browser("act", kind="click", ref=ref(page, 'button "Order"'))
    assert "Got who=7&size=big&gift=on" in browser("snapshot")
