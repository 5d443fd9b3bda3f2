// Draws the answer to "Why?": the route, the sandbox, and the grid of tools against filters.

import { h } from "../../lib/dom.js";
import { facts, notice, pill, prose } from "../../lib/widgets.js";

const FILTERS = ["profile", "provider profile", "global", "provider", "agent", "agent provider", "sandbox", "subagent"];

export function report(found) {
  return [
    found.failure && notice("bad", prose(`Every run fails: ${found.failure}`)),
    h("div.pair", route(found), sandbox(found)),
    grid(found.tools),
  ];
}

function route({ agentId, sessionKey, model, matchedBy, binding }) {
  return h(
    "section.card",
    h("header", h("h3", "Route"), matchedBy && pill(matchedBy)),
    facts(
      ["Agent", agentId],
      ["Session", h("code", sessionKey)],
      ["Model", model ?? "none"],
      binding && ["Binding", [h("code", binding.key), " ", JSON.stringify(binding.match)]],
      matchedBy && !binding && ["Binding", "None matches, so the default agent answers."],
    ),
  );
}

function sandbox({ sandbox: box, exec, elevated, tools }) {
  const inside = box.sandboxed;
  return h(
    "section.card",
    h("header", h("h3", "Sandbox"), inside ? pill("in a container", "good") : pill("on the host")),
    facts(
      ["Mode", inside ? `${box.mode}, scope ${box.scope}` : box.mode],
      inside && ["Container", h("code", box.containerName)],
      inside && ["Image", `${box.docker.image}, network ${box.docker.network}`],
      inside && ["Workspace", box.workspaceAccess],
      inside && ["Mounts", [...box.mounts, ...(box.docker.binds ?? [])].map((mount) => h("div", h("code", mount)))],
      inside && ["Elevated", elevated.allowed ? "available" : prose(elevated.reason)],
      tools.allowed.includes("exec") && ["Host commands", `security ${exec.security}, ask ${exec.ask}`],
    ),
  );
}

function grid({ allowed, removed, notOffered, limited }) {
  const names = [...allowed, ...Object.keys(removed).sort()];
  const head = h(
    "tr",
    ["Tool", ...FILTERS, "Result"].map((title) => h("th", { scope: "col" }, title)),
  );
  const table = h(
    "table.grid",
    h("thead", head),
    h(
      "tbody",
      names.map((name) => row(name, removed[name], notOffered[name], limited[name])),
    ),
  );
  return h(
    "section.card",
    h("header", h("h3", "Tools"), pill(`${allowed.length} of ${names.length} allowed`)),
    h("small", "The filters apply from left to right, and each can only take away."),
    h("div.scroller", { tabindex: 0 }, table),
  );
}

function row(name, removal, need, limit) {
  // -1 for a rule outside the eight, such as the one for tools that only an owner has.
  const stop = removal ? FILTERS.indexOf(removal.filter) : FILTERS.length;
  const mark = (kind, sign, label) => h(`td.${kind}`, h("span", { role: "img", "aria-label": label }, sign));
  const cell = (_, at) =>
    at < stop ? mark("pass", "✓", "passes") : at === stop ? mark("cut", "✕", "removed") : h("td.after");
  const allowed = [pill("allowed", "good"), limit && ` with ${limit}`];
  const passed = need ? `not offered until there is ${need}` : allowed;
  const result = removal ? [stop < 0 && `${removal.filter} rule: `, h("code", removal.key)] : passed;
  return h("tr", h("th", { scope: "row" }, name), FILTERS.map(cell), h("td", result));
}
