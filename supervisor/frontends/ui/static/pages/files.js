// Browse and edit an agent's workspace.

import { call } from "../lib/api.js";
import { address, go, h, icon, put } from "../lib/dom.js";
import { editor } from "../lib/editor.js";
import { baseName } from "../lib/format.js";
import {
  button,
  dialog,
  empty,
  failure,
  field,
  form,
  heading,
  input,
  notice,
  prose,
  select,
  submit,
  toast,
} from "../lib/widgets.js";

const parentOf = (path) => path.split("/").slice(0, -1).join("/");
const join = (folder, name) => (folder ? `${folder}/${name}` : name);

export default async function files(root, page) {
  const { agent, agents, params } = page;
  const path = params.get("file");
  const folder = path ? parentOf(path) : (params.get("folder") ?? "");
  const ask = (type, request) => call("InWorkspace", { agentId: agent, request: { type, ...request } });
  const chooser = select(agents, agent, {
    "aria-label": "Agent",
    onchange: () => go("files", { agent: chooser.value }),
  });
  const [list, pane] = [h("ul.list.card", { "aria-label": "Files" }), h("section.pane")];

  function create() {
    const make = async ({ name }) => {
      await ask("WriteTextFile", { path: join(folder, name), text: "" });
      box.close();
      go("files", { agent, file: join(folder, name) });
    };
    const box = dialog("New file", form(make, field("Name", input("name", { required: true })), submit("Create")));
  }

  const row = (picture, label, query) =>
    h(
      "li",
      h(
        "a",
        { href: address("files", { agent, ...query }), "aria-current": query.file === path && "true" },
        icon(picture),
        h("span", label),
      ),
    );
  root.classList.toggle("editing", Boolean(path));
  root.append(
    heading(
      "Files",
      "What the agent is told, and what it remembers.",
      chooser,
      button("New file", create, { icon: "plus" }),
    ),
    h("div.split", list, pane),
  );
  const { items, total } = await ask("ListFolder", { path: folder });
  put(
    list,
    folder && row("back", folder, { folder: parentOf(folder) }),
    items.map(({ name, isFolder }) =>
      isFolder ? row("files", name, { folder: join(folder, name) }) : row("file", name, { file: join(folder, name) }),
    ),
    total === 0 && h("li.hint", "This folder is empty"),
    total > items.length && h("li.hint", `${total - items.length} more are not listed`),
  );
  if (!path)
    return put(
      pane,
      empty("file", "Choose a file", "`AGENTS.md` holds standing instructions, and `SOUL.md` the persona."),
    );
  const back = h(
    "a.button.narrow",
    { href: address("files", { agent, folder }), "aria-label": "Back to the folder" },
    icon("back"),
  );
  await edit(pane, path, ask, page, back).catch((error) => put(pane, h("header", back), failure(error)));
}

async function edit(pane, path, ask, page, back) {
  const trouble = h("div");
  const saveButton = button("Save", save, { kind: "primary" });
  const showChanged = () => (saveButton.disabled = !text.isChanged());
  const text = editor(path, { onSave: () => saveButton.click(), onChange: showChanged, wrap: true });
  let revision;

  async function load() {
    const file = await ask("ReadTextFile", { path });
    revision = file.revision;
    text.load(file.text);
    put(trouble);
    showChanged();
  }

  async function save() {
    try {
      const file = await ask("WriteTextFile", { path, text: text.text(), revision });
      revision = file.revision;
      text.markSaved(file.text);
    } catch (error) {
      return put(
        trouble,
        notice("bad", prose(error.message), error.kind === "conflict" && button("Drop my edits and load it", load)),
      );
    }
    put(trouble);
    showChanged();
    toast(`Saved ${baseName(path)}.`);
  }

  await load();
  page.hasUnsaved = text.isChanged;
  put(pane, h("header", back, h("h2", path), saveButton), trouble, text.element);
}
