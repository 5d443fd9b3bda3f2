"""Set up what is missing, run the gateway or join the running one, and chat."""

import argparse

from supervisor.cli.onboarding.options import add_model_options, may_ask
from supervisor.cli.terminal.options import add_chat_options, conversation_from, message_text
from supervisor.config.paths import Paths


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--message", type=message_text, help="print the answer to this and exit; - reads it")
    add_model_options(parser)
    add_chat_options(parser)


def run(args: argparse.Namespace) -> int:
    from supervisor.cli.onboarding.config_file import create_config
    from supervisor.cli.onboarding.gateway_process import gateway_running
    from supervisor.cli.onboarding.model_choice import say, settle_model
    from supervisor.cli.terminal.chat import open_chat
    from supervisor.cli.terminal.plain import answer_each
    from supervisor.config.loading.loader import inspect_settings
    from supervisor.gateway.openclaw_state import refuse_newer_state

    refuse_newer_state(paths := Paths.find())
    if create_config(paths):
        say(f"Wrote the config, {paths.config}.")
    settings = settle_model(inspect_settings(paths), args.model, may_ask=may_ask(args))
    if settings.config.channels.networks:
        from supervisor.cli.people import ask_for_owner

        ask_for_owner(paths, may_ask=may_ask(args) and not args.message)
    conversation = conversation_from(args, paths)
    with gateway_running(settings, say):
        return (
            answer_each(conversation, [args.message]) if args.message else open_chat(conversation, args.history_limit)
        )
