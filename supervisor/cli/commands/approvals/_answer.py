"""What `approve` and `deny` share."""

import argparse
from typing import TYPE_CHECKING

from supervisor.base.output import add_json_option, print_json

if TYPE_CHECKING:
    from supervisor.features.approvals.requests import Decision


def add_answer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", help="as `clawherd approvals` lists it")
    add_json_option(parser)


def answer(args: argparse.Namespace, decision: "Decision") -> None:
    from supervisor.config.paths import Paths
    from supervisor.features.approvals.requests import AnswerApproval
    from supervisor.gateway.control.client import call_gateway

    approval = call_gateway(Paths.find(), AnswerApproval(args.id, decision))
    if args.json:
        print_json({"id": approval.id, "decision": decision})
    else:
        print(approval.outcome(decision))
