"""Show or set this conversation's model. With text after the model, for that message only."""

from supervisor.base.errors import UserError
from supervisor.config.models.choice import choose_model, is_offered, offered_models
from supervisor.config.problems import suggestion
from supervisor.frontends.slash_commands import models
from supervisor.frontends.slash_commands._base import CommandCall
from supervisor.gateway.turns.plan import session_models, switch_model


async def run(call: CommandCall) -> str | None:
    gateway, key = call.gateway, call.session_key
    if call.argument.lower() == "list":
        return await models.run(call)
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
