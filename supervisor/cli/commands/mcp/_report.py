"""How servers are shown."""

from typing import TYPE_CHECKING

from supervisor.base.output import print_json, print_table

if TYPE_CHECKING:
    from supervisor.features.mcp.requests import ServerReport


def print_reports(reports: "list[ServerReport]", *, as_json: bool) -> None:
    if as_json:
        print_json({"servers": reports})
    elif reports:
        print_table(("server", "tools"), ((report.name, _summary(report)) for report in reports))
    else:
        print("No MCP servers. Add one under mcp.servers.")


def _summary(report: "ServerReport") -> str:
    if not report.enabled:
        return "off"
    if report.error:
        return f"failed: {report.error}"
    return "not known yet; run `clawherd mcp probe`" if report.tools is None else ", ".join(report.tools) or "none"
