"""Install a skill from a folder or a git repository."""

import argparse

from supervisor.base.output import print_json, printable
from supervisor.cli.commands.skills._options import add_common_options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help="a folder, a git URL or git:OWNER/REPO; add @REF for a branch, tag or commit")
    parser.add_argument("--as", dest="folder", metavar="NAME", help="the name of its folder")
    parser.add_argument("--global", dest="shared", action="store_true", help="for every agent, not one workspace")
    parser.add_argument("--force", action="store_true", help="replace a skill that is installed there")
    add_common_options(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.base.errors import UserError
    from supervisor.config.features.skill_roots import skill_roots
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.features.skills.install import install
    from supervisor.features.skills.report import skill_rows

    if args.shared and args.agent:
        raise UserError("give --global or --agent, not both")
    settings, source = inspect_settings(), "managed" if args.shared else "workspace"
    if settings.config.security.install_policy.get("enabled"):
        raise UserError(
            "security.installPolicy is enabled, and clawherd cannot run it; check and copy the skill by hand"
        )
    root = next(root for root in skill_roots(settings, settings.agent(args.agent)) if root.source == source)
    name, folder = install(args.source, root, args.folder, replace=args.force)
    rows = (row for row in skill_rows(args.agent) if row["filePath"].startswith(f"{folder}/"))
    reasons = [reason for row in rows for reason in row["reasons"]]
    if args.json:
        print_json({"name": name, "path": folder, "reasons": reasons})
    else:
        print(printable("\n".join([f"Installed {name} in {folder}.", *(f"But {reason}." for reason in reasons)])))
