"""The commands that choose a conversation's model, and how hard it thinks."""

from typing import get_args

from agentproc.protocol.models import ThinkingLevel
from supervisor.base.errors import UserError
from supervisor.config.models.choice import choose_model, is_offered, offered_models
from supervisor.config.problems import suggestion
from supervisor.gateway.turns.commands import CommandCall, SlashCommand
from supervisor.gateway.turns.plan import session_models, session_thinking, switch_model


def slash_commands() -> list[SlashCommand]:
    return [
        SlashCommand(
            "model", "Show or set this conversation's model. With text after the model, for that message only.", _model
        ),
        SlashCommand("models", "List the models that /model can switch to.", _models),
        SlashCommand(
            "think",
            "Show or set how hard the model thinks. With text after the level, for that message only.",
            _think,
            aliases=("thinking", "t"),
        ),
    ]


async def _model(call: CommandCall) -> str | None:
    gateway, key = call.gateway, call.session_key
    if call.argument.lower() == "list":
        return await _models(call)
    if call.argument.lower() not in ("", "status"):
        ref, *message = _ref_and_message(call)
        if message:
            choose_model(gateway.settings, call.agent, ref)
            call.forward(message[0], "followup", model=ref)
            return None
        await switch_model(gateway, call.agent, key, ref)
    first, *fallbacks = (model.ref for model in session_models(gateway, call.agent, key))
    answer = f"The model is `{first}`" + (f", falling back to `{'`, `'.join(fallbacks)}`." if fallbacks else ".")
    if first in (offered := _offered(call)):
        return answer
    hint = suggestion(first, offered) or "."
    return f"{answer} The config does not list it{hint} `/model default` goes back."


def _ref_and_message(call: CommandCall) -> list[str]:
    """A number is a place in the list of `/models`. Only an alias can have a space in it."""
    if is_offered(call.gateway.settings, call.agent, call.argument):
        return [call.argument]
    ref, *message = call.argument.split(maxsplit=1)
    if ref.isdecimal():
        numbered = {str(number): each for number, each in enumerate(_offered(call), 1)}
        if ref not in numbered:
            raise UserError("No model has that number; /models lists them.")
        ref = numbered[ref]
    return [ref, *message]


def _offered(call: CommandCall) -> list[str]:
    return [model.ref for model in offered_models(call.gateway.settings, call.agent)]


async def _models(call: CommandCall) -> str:
    offered = offered_models(call.gateway.settings, call.agent)
    return "\n".join(f"{number}. `{model.ref}`" for number, model in enumerate(offered, 1)) or "No model is set."


async def _think(call: CommandCall) -> str | None:
    level, *message = call.argument.split(maxsplit=1) or [""]
    if message and level.lower() in get_args(ThinkingLevel):
        call.forward(message[0], "followup", thinking=level.lower())
        return None
    current = session_thinking(call.gateway, call.agent, call.session_key)
    return await call.set_choice("thinking", get_args(ThinkingLevel), current)
