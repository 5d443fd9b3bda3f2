"""Set up what is missing, run the gateway or join the running one, and chat."""

import argparse

from supervisor.config.paths import Paths
from supervisor.firstrun.options import add_model_options, may_ask
from supervisor.terminal.options import add_chat_options, conversation_from, message_text


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--message", type=message_text, help="print the answer to this and exit; - reads it")
    add_model_options(parser)
    add_chat_options(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.config.loader import inspect_settings
    from supervisor.firstrun.config_file import create_config
    from supervisor.firstrun.gateway_process import gateway_running
    from supervisor.firstrun.model_choice import say, settle_model
    from supervisor.migration.openclaw import refuse_newer_state
    from supervisor.terminal.chat import open_chat
    from supervisor.terminal.plain import answer_each

    refuse_newer_state(paths := Paths.find())
    if create_config(paths):
        say(f"Wrote the config, {paths.config}.")
    settings = settle_model(inspect_settings(paths), args.model, may_ask=may_ask(args))
    conversation = conversation_from(args, paths)
    with gateway_running(settings, say):
        return (
            answer_each(conversation, [args.message]) if args.message else open_chat(conversation, args.history_limit)
        )
