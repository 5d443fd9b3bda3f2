// Why a message reaches the agent that it does, and why that agent has the tools that it has.

import { call } from "../lib/api.js";
import { address, go, h, put } from "../lib/dom.js";
import { sessionName } from "../lib/format.js";
import { empty, failure, field, form, heading, input, select, submit } from "../lib/widgets.js";
import { report } from "./why/report.js";

const CHANNELS = ["telegram", "whatsapp", "signal", "discord", "slack", "matrix"];
const KINDS = [
  ["direct", "A direct chat"],
  ["group", "A group"],
  ["channel", "A channel"],
];

export default async function why(root, { agent, agents, params }) {
  const bySender = params.has("channel");
  const asked = Object.fromEntries([...params].filter(([, value]) => value));
  const tab = (label, query, current) =>
    h("a", { href: address("why", query), "aria-current": current && "true" }, label);
  const senders = await call("KnownSenders");
  const usual = Object.keys(senders)[0] ?? CHANNELS[0];
  const tabs = h("div.tabs", tab("A session", {}, !bySender), tab("A sender", { channel: usual }, bySender));
  const text = (label, name, more) => field(label, input(name, { value: asked[name], ...more }));
  const fields = bySender ? senderFields(asked, senders, text) : sessionFields(agent, agents, text);
  const question = form(
    (values) => go("why", values),
    { class: "card fields" },
    fields,
    text("Model", "model", { placeholder: "its own" }),
    submit("Explain"),
  );
  const answer = h("div.stack");
  root.append(
    heading("Why?", "Where a message goes, where its commands run, and which setting took each tool away."),
    tabs,
    question,
    answer,
  );
  if (bySender && !asked.sender) {
    return put(
      answer,
      empty("why", "Pick a sender", "Give their id on the network. The log shows it for each message."),
    );
  }
  const explaining = bySender
    ? call("WhySender", { ...asked, roles: asked.roles?.split(/[ ,]+/) ?? [] })
    : call("WhySession", { session: "main", ...asked, agent });
  put(answer, await explaining.then(report, (error) => failure(error)));
}

function sessionFields(agent, agents, text) {
  const known = h("datalist", { id: "sessions" });
  const offer = ({ sessions }) =>
    put(
      known,
      sessions.map(({ key }) => h("option", { value: sessionName(key) })),
    );
  call("ChatSessions", { agentId: agent }).then(offer, () => {});
  const chooser = select(agents, agent, { name: "agent", onchange: () => go("why", { agent: chooser.value }) });
  return [field("Agent", chooser), text("Session", "session", { list: "sessions", placeholder: "main" }), known];
}

function senderFields(asked, senders, text) {
  const channel = select(CHANNELS, asked.channel, { name: "channel", onchange: showRelevant });
  const kind = select(KINDS, asked.kind, { name: "kind", onchange: showRelevant });
  const known = h("datalist", { id: "senders" });
  const optional = [
    [text("Chat id", "chat", { required: true }), () => kind.value !== "direct"],
    [text("Server id", "guild"), () => channel.value === "discord"],
    [text("Role ids", "roles"), () => channel.value === "discord"],
    [text("Workspace id", "team"), () => channel.value === "slack"],
  ];
  function showRelevant() {
    for (const [label, applies] of optional) label.hidden = label.lastChild.disabled = !applies();
    put(
      known,
      senders[channel.value]?.map((value) => h("option", { value })),
    );
  }
  showRelevant();
  return [
    field("Channel", channel),
    text("Sender id", "sender", { required: true, list: "senders" }),
    known,
    field("Writing in", kind),
    optional.map(([label]) => label),
    text("Account", "account", { placeholder: "default" }),
  ];
}
