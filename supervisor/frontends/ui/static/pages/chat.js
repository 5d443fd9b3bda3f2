// Chat with any agent, in any of its sessions.

import { call, follow } from "../lib/api.js";
import { address, go, h, put, refresh } from "../lib/dom.js";
import { relative, sessionName } from "../lib/format.js";
import { button, failure, field, select } from "../lib/widgets.js";
import { commandCard } from "./approvals.js";
import { composer } from "./chat/composer.js";
import { thread } from "./chat/thread.js";

export default async function chat(root, { agent, agents, params, signal }) {
  const mainKey = await call("MainSession", { agentId: agent });
  if (signal.aborted) return;
  const named = (params.get("session") || "main").replace(/^main$/, mainKey);
  const key = /^(agent:|global$)/.test(named) ? named : `agent:${agent}:${named}`;
  const sessions = h("ul.list");
  const trouble = h("div");
  const waiting = h("div.requests");
  const messages = thread(agent, () => watch(++pages));
  const box = composer(agent, key, messages.toEnd);
  let pages = 1;
  let watching;
  let wasBusy = null;

  function watch() {
    watching?.abort();
    watching = new AbortController();
    const request = { agentId: agent, sessionKey: key, pages };
    follow("WatchChat", request, watching.signal, { onItem, onError: (error) => refresh(trouble, failure(error)) });
  }

  function onItem(update) {
    put(trouble);
    messages.update(update);
    box.update(update);
    if (update.busy !== wasBusy) listSessions(sessions, agent, key, mainKey);
    wasBusy = update.busy;
  }

  const chooser = select(agents, agent, { onchange: () => go("chat", { agent: chooser.value }) });
  const fresh = () => go("chat", { agent, session: `agent:${agent}:web-${Date.now().toString(36)}` });
  const toggle = (label, icon) =>
    button(label, () => root.classList.toggle("choosing"), { icon, kind: "quiet", bare: true });
  const header = h(
    "header",
    h("span.narrow", toggle("Agents and sessions", "logs")),
    h("h1", agent, h("small", `${sessionName(key)} session`)),
    h("a", { href: address("why", { agent, session: key }) }, "Tools and sandbox"),
  );
  const top = h("div.top", field("Agent", chooser), h("span.narrow", toggle("Back to the chat", "close")));
  root.append(
    h("aside", { "aria-label": "Sessions" }, top, button("New chat", fresh, { icon: "plus" }), sessions),
    h("section.conversation", header, messages.element, h("footer", trouble, waiting, box.element)),
  );
  sessions.addEventListener("click", () => root.classList.remove("choosing"));
  const showWaiting = ({ detail }) =>
    refresh(waiting, detail.commands.filter((each) => each.sessionKey === key).map(commandCard));
  addEventListener("waiting", showWaiting, { signal });
  signal.addEventListener("abort", () => watching.abort());
  watch();
  if (matchMedia("(pointer: fine)").matches) box.focus();
}

async function listSessions(list, agent, current, mainKey) {
  const { sessions, total } = await call("ChatSessions", { agentId: agent }).catch(() => ({ sessions: [], total: 0 }));
  const unlisted = [...new Set([current, mainKey])].filter((key) => !sessions.some((each) => each.key === key));
  const row = ({ key, label, displayName, updatedAt }) => {
    const link = {
      href: address("chat", { agent, session: key }),
      title: key,
      "aria-current": key === current && "true",
    };
    const when = updatedAt ? relative(updatedAt) : "new";
    return h("li", h("a", link, h("span", label ?? displayName ?? sessionName(key)), h("small", when)));
  };
  const rest = total > sessions.length && h("li.hint", `${total - sessions.length} older ones are not listed`);
  refresh(
    list,
    unlisted.map((key) => row({ key })),
    sessions.map(row),
    rest,
  );
}
