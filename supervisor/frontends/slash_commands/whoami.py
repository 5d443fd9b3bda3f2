"""Show how the gateway knows you."""

from supervisor.frontends.slash_commands._base import CommandCall


async def run(call: CommandCall) -> str:
    origin = call.submission.origin
    facts = {
        "Channel": origin.channel,
        "Account": origin.account_id,
        "Sender": origin.sender_id and f"`{origin.sender_id}`",
        "Chat": origin.chat_id and f"`{origin.chat_id}`",
        "Owner": "yes" if origin.is_owner else "no",
    }
    return "\n".join(f"- {name}: {value}" for name, value in facts.items() if value)
