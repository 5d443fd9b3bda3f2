"""Check the set-up, and say how to fix what is wrong. Exits 1 if something cannot work."""

import argparse

from supervisor.base.output import add_json_option, print_json, printable
from supervisor.cli.options import accept_unused
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fix", "--repair", action="store_true", help="fix what needs no choice of yours")
    parser.add_argument("--yes", "--generate-gateway-token", dest="fix", action="store_true", help=argparse.SUPPRESS)
    add_json_option(parser)
    accept_unused(parser, "--non-interactive", "--deep", "--lint", "--force", "--allow-exec")


def run(args: argparse.Namespace) -> int:
    from supervisor.cli.doctor.examination import examine

    paths = Paths.find()
    report, fixed = examine(paths), []
    if args.fix:
        for finding in (finding for findings in report.values() for finding in findings):
            if finding.fix:
                finding.fix()
                fixed.append(finding.message)
        report = examine(paths)
    rows = [
        {"topic": topic, "severity": f.severity, "message": f.message, "remedy": f.remedy, "fixable": bool(f.fix)}
        for topic, findings in report.items()
        for f in findings
    ]
    is_well = all(row["severity"] != "error" for row in rows)
    if args.json:
        print_json({"ok": is_well, "findings": rows, "fixed": fixed})
    else:
        lines = [f"fixed    {message}" for message in fixed]
        for row in rows:
            lines.append(f"{row['severity']:<8} {row['topic']}: {row['message']}")
            if row["remedy"]:
                lines.append(f"{'':<8} -> {row['remedy']}{' (--fix does this)' if row['fixable'] else ''}")
        print(printable("\n".join(lines)))
    return int(not is_well)
