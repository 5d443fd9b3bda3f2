// Commands and people that wait for the owner's word.

import { call } from "../lib/api.js";
import { h, refresh } from "../lib/dom.js";
import { relative, sessionName } from "../lib/format.js";
import { button, empty, heading, notice, pill, toast } from "../lib/widgets.js";

export default async function approvals(root, { signal }) {
  const list = h("div.stack");
  const advice = "A command that needs your word appears here, and so does anyone new who writes to an agent.";
  function draw({ commands, pairings, firstOwner }) {
    const cards = [...commands.map(commandCard), ...pairings.map((pairing) => pairingCard(pairing, firstOwner))];
    refresh(list, cards.length ? cards : empty("approvals", "Nothing is waiting", advice));
  }
  root.append(heading("Approvals", "Commands that would run on the host, and people who ask to be let in."), list);
  draw(await call("Waiting"));
  addEventListener("waiting", (event) => draw(event.detail), { signal });
}

const WISHES = { address: "reach an address", readable: "read a folder", writable: "change a folder" };

export function commandCard(request) {
  const { id, agentId, sessionKey, command, workdir, reason, canRemember, expiresAtMs, opens } = request;
  const scope = opens ? "exactly this" : "exactly this command, in this folder,";
  const source = "the Control UI";
  const answer = (decision, outcome) => () => settle(call("AnswerApproval", { id, decision, source }), outcome);
  return h(
    "section.card.request",
    { "data-id": id },
    h("header", h("h3", `${agentId} asks to ${WISHES[opens] ?? "run a command"}`), pill(`expires ${relative(expiresAtMs)}`, "warn")),
    h("p", `For ${request.askedBy}, from ${request.askedFrom}.`),
    h("pre", command),
    h("small", `Session ${sessionName(sessionKey)} · ${workdir && `in ${workdir} · `}${reason}`),
    canRemember && h("small", `“Always” covers ${scope} for ${request.holderName}.`),
    h(
      "div.actions",
      button("Allow once", answer("allow-once", "Allowed once."), { kind: "primary" }),
      canRemember && button("Always allow", answer("allow-always", "Allowed from now on.")),
      button("Deny", answer("deny", "Denied."), { kind: "danger" }),
    ),
  );
}

function pairingCard({ channel, id, code, meta, createdAt }, firstOwner) {
  const approve = () => settle(call("ApprovePairing", { channel, code }), `Let ${meta.name ?? id} in.`);
  return h(
    "section.card.request",
    { "data-id": code },
    h("header", h("h3", h("bdi", meta.name ?? id), " asks to be let in"), pill(relative(Date.parse(createdAt)))),
    h("p", "Check that they were sent the code ", h("code", code), ". Anyone can choose a name."),
    h("small", `${channel}:${id} · account ${meta.accountId ?? "default"} · unanswered, it lapses after an hour`),
    firstOwner && notice("warn", "There is no owner yet, so this person becomes the owner."),
    h("div.actions", button("Let in", approve, { kind: "primary" })),
  );
}

async function settle(answering, outcome) {
  await answering;
  toast(outcome);
  dispatchEvent(new CustomEvent("waiting", { detail: await call("Waiting") }));
}
