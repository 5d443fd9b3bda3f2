"""Name a person, and let them in."""

import argparse

from supervisor.base.errors import UserError
from supervisor.base.output import add_json_option, print_json, printable
from supervisor.cli.commands.people._options import add_person_options, given_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("ids", nargs="*", metavar="ID", help="as in telegram:123456789 or whatsapp:+15550100")
    parser.add_argument("--id", action="append", default=[], dest="more_ids", metavar="ID", help="the same")
    parser.add_argument("--account", metavar="ID", help="the account that they write to, if not the default one")
    add_person_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from supervisor.cli import people
    from supervisor.config.editing.people import person_with, typed_id

    with people.changing_people() as (editor, before):
        if not (written := [typed_id(before, each) for each in (*args.ids, *args.more_ids)]):
            raise UserError("give their id, as in telegram:123456789; the pairing message that they got shows it")
        first, *others = (person_with(before, each) for each in written)
        if first.name and first.name.lower() != args.name.strip().lower():
            raise UserError(f"{written[0]} is {first.name} already; `clawherd people set --name` renames them")
        editor.keep_implied_owner()
        entry = editor.entry_of(first, args.name.strip(), written[0])
        is_known = any(person.key == first.key for person in before.everybody)
        role = args.role or ("owner" if before.is_empty else first.role if is_known else "member")
        if first.role == "owner" != role:
            raise UserError(f"{written[0]} is an owner's; `clawherd people set --role` changes that")
        for other, other_id in zip(others, written[1:], strict=True):
            if other.key != first.key:
                editor.link(entry, role, other, other_id)
        editor.set_role(first, role, entry, written[0])
        editor.set_all(entry, given_settings(args))
        for each in written:
            people.let_in(editor, before, each, args.account)
    for each in written:
        people.pair(people.current_household().settings, each, args.account)
    after = people.current_household()
    person = person_with(after, written[0])
    people.join_spaces(after.settings, person, [first, *others])
    if args.json:
        print_json(people.describe(after, person))
    else:
        print(printable(f"{person.label} is in, as {'an' if role == 'owner' else 'a'} {role}."))
    people.warn_of_common_files(after)
