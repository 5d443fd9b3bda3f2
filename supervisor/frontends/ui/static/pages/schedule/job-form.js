// The dialog that adds or changes a job.

import { call } from "../../lib/api.js";
import { h, put } from "../../lib/dom.js";
import { dialog, failure, field, form, input, select, submit, toast } from "../../lib/widgets.js";

const MINUTE_MS = 60_000;
const WHEN = [
  ["cron", "At set times"],
  ["every", "At an interval"],
  ["at", "Once"],
];
const WHAT = [
  ["message", "A task, in a fresh session"],
  ["text", "A reminder, in the main session"],
];
const NEW_JOB = { name: "", schedule: { kind: "cron" }, payload: { message: "" }, delivery: {} };

export function editJob(existing, agents, onSaved) {
  const { name, agentId, schedule, payload, delivery } = existing ?? NEW_JOB;
  const zone = existing ? schedule.tz : Intl.DateTimeFormat().resolvedOptions().timeZone;
  const kind = select(WHEN, schedule.kind, { name: "kind", onchange: showKind });
  const timing = {
    cron: h(
      "fieldset.row",
      field("Cron expression", input("expr", { value: schedule.expr, required: true, placeholder: "30 7 * * 1-5" })),
      field("Time zone", input("tz", { value: zone, placeholder: "the server's" })),
    ),
    every: h(
      "fieldset.row",
      field(
        "Minutes",
        input("minutes", { type: "number", step: "any", required: true, value: schedule.everyMs / MINUTE_MS || 60 }),
      ),
    ),
    at: h(
      "fieldset.row",
      field(
        "Time",
        input("at", { type: "datetime-local", required: true, value: schedule.at && localTime(schedule.at) }),
      ),
    ),
  };
  const problem = h("div");
  const element = form(
    save,
    field("Name", input("name", { value: name, required: true })),
    h("div.row", field("Agent", select(agents, agentId, { name: "agentId" })), field("When", kind)),
    Object.values(timing),
    !existing && field("What", select(WHAT, "message", { name: "what" })),
    field("Message", h("textarea", { name: "text", rows: 3, required: true }, payload.message ?? payload.text)),
    h(
      "div.row",
      field("Answer on", input("channel", { value: delivery.channel, placeholder: "the last channel" })),
      field("In the chat", input("to", { value: delivery.to, placeholder: "the last one" })),
    ),
    problem,
    submit("Save"),
  );
  const box = dialog(existing ? "Edit job" : "New job", element);

  function showKind() {
    for (const [key, fields] of Object.entries(timing)) fields.hidden = fields.disabled = key !== kind.value;
  }

  function fieldsOf(values) {
    const everyMs = values.minutes && Math.round(values.minutes * MINUTE_MS);
    const at = values.at && new Date(values.at).toISOString();
    return {
      name: values.name,
      agentId: values.agentId,
      schedule: { kind: values.kind, expr: values.expr, tz: values.tz, everyMs, at },
      payload: { [values.what ?? ("message" in payload ? "message" : "text")]: values.text },
      delivery: { channel: values.channel || null, to: values.to || null, ...(values.to && { mode: "announce" }) },
    };
  }

  async function save(values) {
    // Only what was changed is sent: sending an interval again would start it afresh.
    const fields = Object.entries(fieldsOf(values)).filter(
      ([key, value]) => !before || JSON.stringify(value) !== JSON.stringify(before[key]),
    );
    try {
      if (fields.length) await call("SaveJob", { id: existing?.id, fields: Object.fromEntries(fields) });
    } catch (error) {
      return put(problem, failure(error));
    }
    box.close();
    toast("Saved.");
    await onSaved();
  }

  showKind();
  const before = existing && fieldsOf(Object.fromEntries(new FormData(element)));
}

function localTime(iso) {
  const time = new Date(iso);
  return new Date(time - time.getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 16);
}
