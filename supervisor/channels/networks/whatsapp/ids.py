"""WhatsApp's addresses, and the ids that we make of them."""

from dataclasses import dataclass

from neonize.proto.Neonize_pb2 import JID
from neonize.utils.jid import build_jid

GROUPS = "g.us"


@dataclass(frozen=True)
class Login:
    phone: str
    lid: str | None  # the same account's anonymous address


def person_id(jid: str) -> str:
    """`+15550100` or `123@lid`, from the address of any of a person's devices."""
    user, _, server = jid.partition("@")
    user = user.partition(":")[0].partition(".")[0]
    return f"+{user}" if server in ("s.whatsapp.net", "c.us", "hosted") else f"{user}@{server.removeprefix('hosted.')}"


def jid_of(chat_id: str) -> JID:
    return build_jid(chat_id[1:]) if chat_id.startswith("+") else build_jid(*chat_id.split("@", 1))
