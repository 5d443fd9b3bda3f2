"""Check the config as the gateway would, with its secrets, port and certificate. Exits 78 if it is not valid."""

import argparse
import sys

from supervisor.base.output import add_json_option, print_json, printable


def configure(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.config.editing.editor import written_config
    from supervisor.config.loading.loader import load_settings
    from supervisor.config.paths import Paths
    from supervisor.config.problems import ConfigError, Problem, warning
    from supervisor.gateway.http.listening import serving_problems

    paths = Paths.find()
    errors: tuple[Problem, ...] = ()
    try:
        settings = load_settings(paths)
        warnings = settings.warnings
        names_port = "port" in (written_config(paths).get("gateway") or {})
        for problem in serving_problems(settings):
            # The usual port is often another gateway's, which is no fault of a config that does not ask for it.
            if problem.path == "gateway.port" and not names_port:
                warnings += (warning(problem.path, problem.message),)
            else:
                errors += (problem,)
    except ConfigError as error:
        errors, warnings = error.problems, error.warnings
    if args.json:
        print_json({"valid": not errors, "path": paths.config, "errors": errors, "warnings": warnings})
    else:
        for problem in (*warnings, *errors):
            print(printable(f"{problem.severity}: {problem}"), file=sys.stderr)
        if not errors:
            print(f"{paths.config} is valid")
    return ConfigError.exit_status if errors else 0
