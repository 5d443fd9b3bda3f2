"""Let in the person who was sent a code, as a member. The very first person of a household becomes its owner."""

import argparse

from supervisor.base.output import add_json_option, print_json, printable
from supervisor.cli.commands.pairing._request import add_request_options, find_request
from supervisor.cli.commands.people._options import ROLES


def configure(parser: argparse.ArgumentParser) -> None:
    add_request_options(parser)
    parser.add_argument("--as", dest="role", choices=ROLES, help="their role")
    parser.add_argument("--name", help="what to call them in `clawherd people`")
    parser.add_argument("--notify", action="store_true", help="tell them in their chat")
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.channels.control import SendMessage
    from supervisor.cli import people
    from supervisor.config.accounts.pairing import Pairing
    from supervisor.gateway.control.client import call_gateway

    # Their role is live before they are let in, so that their first message already has it.
    with people.changing_people() as (editor, before):
        paths = before.settings.paths
        channel, request = find_request(before.settings, args)
        written, person = f"{channel}:{request.id}", before.identify(channel, [request.id])
        editor.keep_implied_owner()
        entry = editor.entry_of(person, args.name.strip(), written) if args.name else None
        if args.role or before.is_empty:
            editor.set_role(person, args.role or "owner", entry, written)
    Pairing(paths, channel).approve(request)
    after = people.current_household(paths)
    role = after.identify(channel, [request.id]).role
    if args.json:
        made_owner = role == "owner" != person.role
        facts = {"channel": channel, "accountId": request.account_id, "id": request.id}
        print_json(facts | {"role": role, "madeOwner": made_owner})
    else:
        what = "the owner" if before.is_empty else "an owner"
        print(printable(f"Approved {written}, who is now {what if role == 'owner' else f'a {role}'}."))
    people.warn_of_common_files(after)
    if args.notify:
        text = "You have been let in. Send a message to begin."
        call_gateway(paths, SendMessage(channel=channel, account_id=request.account_id, target=request.id, text=text))
