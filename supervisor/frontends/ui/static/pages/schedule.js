// Scheduled jobs and their newest runs.

import { call, poll } from "../lib/api.js";
import { address, h, refresh } from "../lib/dom.js";
import { dateTime, exactDuration, relative } from "../lib/format.js";
import { button, empty, facts, failure, heading, input, notice, pill, prose, toast } from "../lib/widgets.js";
import { editJob } from "./schedule/job-form.js";

const TONES = { ok: "good", queued: "warn", error: "bad", skipped: "warn" };
const REFRESH_SECONDS = 2;
const MAX_RUNS = 20;
const MAX_CARDS = 60;

export default function schedule(root, { agents, signal }) {
  const [cards, rest, history] = [h("div.cards"), h("p.hint"), h("div.stack")];
  const search = input("search", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: showJobs });
  let jobs = [];
  search.hidden = rest.hidden = true;
  const summary = "Reminders and recurring work. Agents can add jobs too, when you ask them.";
  root.append(
    heading(
      "Schedule",
      summary,
      search,
      button("New job", () => editJob(null, agents, draw), { kind: "primary", icon: "plus" }),
    ),
    cards,
    rest,
    history,
  );

  function showJobs() {
    const words = ({ name, keptBy, agentId, payload }) =>
      [name, keptBy, agentId, payload.message ?? payload.text].join(" ").toLowerCase();
    const found = jobs.filter((job) => words(job).includes(search.value.toLowerCase()));
    const advice = "Add one here, or tell an agent: “every Friday at five, remind me about the bins”.";
    const shown = found.slice(0, MAX_CARDS).map((job) => jobCard(job, agents, draw));
    refresh(cards, jobs.length ? shown : empty("schedule", "No jobs yet", advice));
    search.hidden = jobs.length <= MAX_CARDS && !search.value;
    rest.hidden = shown.length === jobs.length;
    rest.textContent = `${shown.length} of ${jobs.length} jobs, the soonest first.`;
  }

  async function draw() {
    let runs;
    [jobs, runs] = await Promise.all([call("ListJobs"), call("ListJobRuns", { limit: MAX_RUNS })]);
    const nameOf = (run) => jobs.find((job) => job.id === run.jobId)?.name ?? "A job that is gone";
    showJobs();
    refresh(
      history,
      runs.length > 0 && [
        h("h2", "Latest runs"),
        h(
          "ul.card.runs",
          runs.map((run) => runRow(run, nameOf(run))),
        ),
      ],
    );
  }

  poll(REFRESH_SECONDS, signal, () =>
    draw().catch((error) => error.kind !== "offline" && refresh(cards, failure(error))),
  );
}

function jobCard(job, agents, draw) {
  const { id, name, enabled, state = {} } = job;
  const act = (request, more, done) => async () => {
    await call(request, { id, ...more });
    toast(done);
    await draw();
  };
  const remove = () => confirm(`Remove “${name}”?`) && act("RemoveJob", {}, "Removed.")();
  // The card outlives a change that it does not show, so the form reads the job afresh.
  const edit = async () => editJob((await call("ListJobs")).find((each) => each.id === id) ?? job, agents, draw);
  const status = statusPill(job);
  const next = state.nextRunAtMs && h("span", { title: dateTime(state.nextRunAtMs) }, relative(state.nextRunAtMs));
  return h(
    "section.card",
    { "aria-label": name, "data-id": id },
    h("header", h("div", h("h3", name), h("small", inWords(job.schedule))), status),
    h("p.excerpt", job.payload.message ?? job.payload.text),
    state.lastError && notice("bad", prose(state.lastError)),
    facts(
      ["For", job.keptBy],
      ["Agent", job.agentId ?? agents[0]],
      ["Next", (!job.onHold && next) || "–"],
      ["Last", state.lastRunStatus ?? "–"],
    ),
    h(
      "div.actions",
      button("Run now", act("RunJob", {}, "Started.")),
      button("Edit", edit, { kind: "quiet" }),
      button(
        enabled ? "Pause" : "Resume",
        act("SaveJob", { fields: { enabled: !enabled } }, enabled ? "Paused." : "Resumed."),
        { kind: "quiet" },
      ),
      button("Remove", remove, { kind: "quiet" }),
    ),
  );
}

function statusPill({ enabled, onHold, state = {} }) {
  if (onHold) return pill("on hold");
  if (state.running) return pill("running", "warn");
  if (state.lastRunStatus === "queued") return pill("waiting for the network", "warn");
  if (!enabled && !state.endedBy) return pill("paused");
  if (state.undelivered) return pill("not delivered", "bad");
  return enabled ? pill("on", "good") : pill("ended");
}

function inWords({ kind, at, everyMs, expr, tz }) {
  if (kind === "cron") return [h("code", expr), tz && ` ${tz}`];
  return kind === "at" ? `once, ${dateTime(Date.parse(at))}` : `every ${exactDuration(everyMs)}`;
}

function runRow({ runAtMs, status, error, summary, sessionKey }, name) {
  const title = sessionKey
    ? h("a", { href: address("chat", { agent: sessionKey.split(":")[1], session: sessionKey }) }, name)
    : name;
  const lines = [error, summary].filter(Boolean).map((text) => h("p.excerpt", text));
  return h(
    "li",
    pill(status, TONES[status]),
    h("div", h("b", title), " ", h("small", dateTime(runAtMs)), lines),
  );
}
