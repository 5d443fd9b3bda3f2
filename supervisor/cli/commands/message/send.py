"""Send a message or a file through the running gateway."""

import argparse
import os
import sys

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, printable
from supervisor.cli.commands.channels._options import add_account_options


def configure(parser: argparse.ArgumentParser) -> None:
    add_account_options(parser)
    parser.add_argument("-t", "--target", required=True, help="the chat or person")
    parser.add_argument("-m", "--message", default="", help="Markdown; - reads it from standard input")
    parser.add_argument("--media", metavar="PATH", help="a file to send")
    parser.add_argument("--reply-to", metavar="ID", help="the message to quote")
    parser.add_argument("--thread-id", metavar="ID", help="the thread or topic")
    parser.add_argument("--silent", action="store_true", help="without a notification, where the network allows")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.base.chat_events import MAX_MEDIA_BYTES
    from supervisor.channels.control import SendMessage
    from supervisor.channels.files import file_named
    from supervisor.config.paths import Paths
    from supervisor.gateway.control.client import call_gateway

    written = sys.stdin.buffer.read() if args.message == "-" else os.fsencode(args.message)
    files = []
    if args.media:
        with open(args.media, "rb") as file:
            files = [file_named(os.fsencode(args.media).decode(errors="replace"), file.read(MAX_MEDIA_BYTES + 1))]
        if len(files[0].data) > MAX_MEDIA_BYTES:
            raise UserError(f"{args.media} is over the limit of {MAX_MEDIA_BYTES >> 20} MiB")
    try:
        text = written.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError("the message is not UTF-8 text; convert it, or send it with --media") from None
    request = SendMessage(
        channel=args.channel,
        account_id=args.account,
        target=args.target,
        thread_id=args.thread_id,
        text=text,
        files=files,
        reply_to=args.reply_to,
        silent=args.silent,
    )
    receipt = call_gateway(Paths.find(), request)
    if args.json:
        print_json(receipt)
    elif receipt.queued:
        print(f"Queued: it goes out when {receipt.channel}:{receipt.account_id} is back.")
    else:
        print(printable(f"Sent to {receipt.to} as message {receipt.message_id}."))
