"""WhatsApp, as a device linked to a phone's account."""

import re
from typing import TYPE_CHECKING

from supervisor.base.chat_events import Address
from supervisor.base.errors import UserError
from supervisor.config.accounts.network import Network
from supervisor.config.routing import ids
from supervisor.config.schema.channels import AccountConfig

if TYPE_CHECKING:
    from supervisor.config.schema.root import Config

_ADDRESS = re.compile(r"(?:group:|user:)?([0-9]{1,24}(?:-[0-9]{1,12})?@g\.us|[0-9]{1,24}@lid)")


class WhatsAppConfig(AccountConfig, frozen=True):
    IGNORED = AccountConfig.IGNORED + " authDir messagePrefix pluginHooks"

    self_chat_mode: bool | None = None


class WhatsApp(Network[WhatsAppConfig]):
    name = "whatsapp"
    title = "WhatsApp"
    config = WhatsAppConfig
    abilities = frozenset({"edit", "delete", "react", "typing", "mark_read", "login"})
    typing_seconds = 10
    read_receipts = True

    def is_switched_on(self, root: "Config") -> bool:
        return root.web.enabled is not False

    def doubt_sender(self, entry: str) -> str | None:
        number = ids.phone_number(entry)
        is_id = not number.startswith("+0") if number else entry.endswith("@lid")
        return None if is_id else "write a phone number with its country code, such as +15550100"

    def address(self, target: str) -> Address:
        if found := _ADDRESS.fullmatch(target.lower()):
            return Address(found[1])
        if (number := ids.phone_number(target.removeprefix("user:"))) and not number.startswith("+0"):
            return Address(number)
        raise UserError("a WhatsApp target is a phone number with its country code, or a group's `<id>@g.us`")


NETWORK = WhatsApp()
