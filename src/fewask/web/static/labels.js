// The labels view: the taxonomy as a tree, and adding and editing labels.
import { button, field, fill, formDialog, h, notify, number } from "./dom.js";
import { redraw } from "./flow.js";
import { pickLabel } from "./picker.js";
import { crumbs, loadProject, project, search } from "./project.js";
import { call } from "./server.js";

const SHOWN = 600;
let input;

export function show(main) {
  const list = h("ul.labels");
  const note = h("p.hint", { role: "status" });

  function render(focused) {
    const text = input.value.trim();
    const found = text ? search(text) : [...project.labels.values()];
    const row = (label) => {
      const edit = button(".quiet", () => editLabel(label, render), "Edit");
      edit.ariaLabel = `Edit ${label.name}`;
      if (label.name === focused) setTimeout(() => edit.focus());
      return h("li", { style: { "--depth": text ? 0 : Math.min(label.path.length, 8) } },
        h("span.words", h("span", text ? crumbs(label) : null, h("bdi.name", label.short)), h("span.about", { dir: "auto" }, label.description)), edit);
    };
    fill(list, found.slice(0, SHOWN).map(row));
    fill(note, !found.length ? "No label matches." : found.length > SHOWN && `${number(found.length - SHOWN)} more. Type to narrow them down.`);
  }

  input = h("input", { type: "search", dir: "auto", placeholder: "A few letters", oninput: () => render() });
  const tools = h("div.filters", field("Find a label", input), button(".primary", () => editLabel(null, render), "Add a label"));
  fill(main, h("div.page", tools, list, note));
  render();
}

export const press = (name) => name === "/" && (input.focus(), true);

function editLabel(label, done) {
  const name = h("input", { dir: "auto", required: true, maxLength: 1000, value: label?.name ?? "" });
  const description = h("textarea", { dir: "auto", rows: 3, maxLength: 20_000, value: label?.description ?? "" });
  const again = h("input", { type: "checkbox" });
  const chips = h("ul.chips");
  const parents = new Set(label?.parents);
  const change = (edit) => {
    edit();
    const chip = (parent) => h("li", button(".chip", () => change(() => parents.delete(parent)).focus(), h("bdi", parent.name), h("span", { role: "img", "aria-label": "remove" }, "×")));
    const add = button(".link", () => pickLabel("Put it under", (parent) => change(() => parents.add(parent)).focus()), "Choose a parent");
    fill(chips, [...parents].map(chip), h("li", add));
    return add;
  };
  change(() => {});
  const fields = [
    field("Name", name),
    field("Description, for people and for the model", description),
    !project.single && h("div.field", h("span", "Under"), chips),
    label && h("label.tick", again, "Its meaning has changed: set its answers aside and ask again"),
  ];
  formDialog(label ? "Edit the label" : "Add a label", "Save", fields, async () => {
    const edit = { name: name.value, description: description.value, parents: [...parents].map(({ id }) => id), ask_again: again.checked };
    await loadProject(await call("labels", { label: label?.id ?? null, ...edit }));
    redraw();
    notify("The label is saved.", 3);
    done(name.value.trim());
  });
}
