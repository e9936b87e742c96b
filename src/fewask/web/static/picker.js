// Choosing a label by typing a few of its letters.
import { dialog, fill, h, number } from "./dom.js";
import { crumbs, search } from "./project.js";

const SHOWN = 50;

/** Calls `chosen` with the label, unless the person backs out. */
export function pickLabel(title, chosen) {
  let found = [];
  let at = 0;
  const choose = (label) => {
    box.close();
    chosen(label);
  };
  const point = (to) => {
    list.children[at]?.setAttribute("aria-selected", false);
    const option = list.children[(at = Math.max(0, Math.min(to, list.children.length - 1)))];
    option?.setAttribute("aria-selected", true);
    option?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", option?.id ?? "");
  };
  const update = () => {
    found = search(input.value);
    const option = (label, place) =>
      h("li", { role: "option", id: `option-${place}`, onclick: () => choose(label) },
        h("span", crumbs(label), h("bdi.name", label.short)),
        label.description ? h("span.about", { dir: "auto" }, label.description) : null);
    fill(list, found.slice(0, SHOWN).map(option));
    list.hidden = !found.length;
    const rest = found.length - SHOWN;
    fill(note, !found.length ? "No label matches. New ones are added under Labels." : rest > 0 && `${number(rest)} more. Type to narrow them down.`);
    point(0);
  };
  const onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) point(at + step);
    else if (found[at]) choose(found[at]);
  };
  const input = h("input", {
    role: "combobox", dir: "auto", placeholder: "Type a few letters", autocomplete: "off", oninput: update, onkeydown,
    "aria-label": "Label", "aria-expanded": true, "aria-controls": "options",
  });
  const list = h("ul.options", { id: "options", role: "listbox", "aria-label": "Labels" });
  const note = h("p.hint", { role: "status" });
  const box = dialog(title, input, list, note);
  update();
}
