// The fleet at a glance.

import { call, poll } from "../lib/api.js";
import { bars } from "../lib/chart.js";
import { address, h, put, refresh } from "../lib/dom.js";
import { compact, dollars, duration, mebibytes } from "../lib/format.js";
import { button, empty, facts, failure, heading, notice, pill, prose, toast } from "../lib/widgets.js";
import { linkWhatsApp } from "./link.js";

const TONES = { running: "good", ready: "good", blocked: "bad", backoff: "bad", stopped: "neutral" };
const REFRESH_SECONDS = 3;

export default function overview(root, { signal }) {
  const [summary, notices, totals] = [h("span", "Loading…"), h("div.stack"), h("div.totals")];
  const [agents, channels, helpers] = [h("div.cards"), h("div.cards"), h("div.stack")];
  const link = button("Link WhatsApp", () => linkWhatsApp(), { icon: "plus" });
  root.append(heading("Overview", summary), notices, totals, h("h2", "Agents"), agents);
  root.append(h("header.heading", h("h2", "Channels"), link), channels, helpers);

  async function draw() {
    const [status, usage] = await Promise.all([call("Status"), call("RecentUsage")]);
    const { gateway } = status;
    const memory = sum([gateway, ...status.agents, ...status.channels, ...status.helpers], "memoryBytes");
    put(summary, `clawherd ${gateway.version} · up ${duration(gateway.uptimeSeconds)} · ${mebibytes(memory)} in all`);
    refresh(
      notices,
      status.warnings.map((warning) => notice("warn", prose(warning))),
    );
    refresh(totals, total("Tokens", usage.days, "tokens", compact), total("Cost", usage.days, "cost", dollars));
    refresh(
      agents,
      status.agents.map((agent) => agentCard(agent, usage.agents[agent.id])),
    );
    const advice = "Add one with `clawherd channels add`, or link WhatsApp here.";
    refresh(
      channels,
      status.channels.length ? status.channels.map(channelCard) : [empty("chat", "No chat app is connected", advice)],
    );
    const helperCards = status.helpers.map((helper) => card(helper));
    refresh(helpers, helperCards.length > 0 && [h("h2", "Helpers"), h("div.cards", helperCards)]);
  }

  poll(REFRESH_SECONDS, signal, () =>
    draw().catch((error) => error.kind !== "offline" && refresh(notices, failure(error))),
  );
}

const sum = (rows, measure) => rows.reduce((all, row) => all + (row[measure] ?? 0), 0);

function figure(days, measure, format) {
  const amount = sum(days, measure);
  if (measure !== "cost" || !sum(days, "unpricedCalls")) return format(amount);
  return amount ? `${format(amount)}, partly unknown` : "price unknown";
}

function total(title, days, measure, format) {
  const text = h("div", h("small", `${title}, ${days.length} days`), h("strong", figure(days, measure, format)));
  text.append(h("small", `${figure(days.slice(-1), measure, format)} today`));
  return h("section.card", text, bars(days, measure, format));
}

function card(worker, { subtitle, more = [], chart, actions } = {}) {
  const tone = TONES[worker.state] ?? "warn";
  const reason = worker.reason && (tone === "good" ? `Last restart: ${worker.reason}` : worker.reason);
  return h(
    "section.card",
    { "aria-label": worker.id, "data-id": worker.id },
    h("div", h("header", h("h3", worker.id), pill(worker.state, tone)), h("small", subtitle)),
    reason && notice(tone === "bad" ? "bad" : "warn", prose(reason)),
    facts(["Memory", mebibytes(worker.memoryBytes)], ["Restarts", worker.restarts], ...more),
    chart,
    actions && h("div.actions", actions),
  );
}

function agentCard(agent, days = []) {
  const restart = async () => {
    if (agent.running && !confirm(`${agent.id} is in the middle of a turn. Restart it?`)) return;
    await call("RestartAgent", { agent_id: agent.id });
    toast(`Restarted ${agent.id}.`);
  };
  const spent = `${compact(sum(days, "tokens"))} tokens · ${figure(days, "cost", dollars)}`;
  const confinement = agent.confinement === "off" ? "not confined" : agent.confinement && "confined";
  return card(agent, {
    subtitle: [agent.model ?? "no model", confinement].filter(Boolean).join(" · "),
    more: [
      ["Running", agent.running],
      ["Queued", agent.queued],
    ],
    chart: h("figure", bars(days, "tokens", compact), h("figcaption", spent)),
    actions: [
      h("a.button", { href: address("chat", { agent: agent.id }) }, "Chat"),
      button("Restart", restart, { kind: "quiet" }),
    ],
  });
}

function channelCard(account) {
  const canLink = account.channel === "whatsapp" && account.state !== "running";
  return card(account, {
    subtitle: account.identity,
    more: [["Unsent", account.unsent]],
    actions: canLink && button("Link", () => linkWhatsApp(account.accountId)),
  });
}
