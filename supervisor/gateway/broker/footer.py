"""`/usage tokens` and `/usage full`: a line under each answer. It is not stored, so the model never reads it."""

from agentproc.protocol.turns import Notice
from supervisor.config.models.ledger import Totals
from supervisor.gateway.turns.run import Run

STYLES = ("off", "tokens", "full")


def add_footer(run: Run, style: str) -> None:
    """Call it between the end of the run and the delivery of its outcome."""
    result = run.outcome.result
    if style == "off" or not result or run.options.background or run.options.maintenance or not run.outcome.answer:
        return
    usage, full = result.usage, style == "full"
    used = Totals(1, usage.input, usage.output, usage.cache_read, usage.cache_write)
    if full:
        model = run.models.get(result.model_ref)
        used += Totals(
            cost=usage.cost.total, unpriced_calls=int(bool(model and model.unpriced and not usage.cost.total))
        )
    line = f"Usage: {used}" + (f", `{result.model_ref}`" if full else "")
    if run.lead.reply.live:
        run.emit(Notice(line))
    else:
        result.texts.append(line)
        result.asides += 1
