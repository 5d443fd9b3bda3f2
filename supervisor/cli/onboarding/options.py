"""The options that `setup` and `start` share."""

import argparse
import sys


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="use this model from now on: PROVIDER/MODEL, a GGUF file or a folder")
    parser.add_argument("--non-interactive", action="store_true", help="ask nothing: choose only a local model")


def may_ask(args: argparse.Namespace) -> bool:
    return not args.non_interactive and sys.stdin.isatty() and sys.stderr.isatty()
