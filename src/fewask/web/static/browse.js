// The browse view: search the pool, and see and correct what is said about each item.
import { button, counted, failure, field, fill, h, waiting } from "./dom.js";
import { entryView } from "./entry.js";
import { pickLabel } from "./picker.js";
import { project } from "./project.js";
import { call, session } from "./server.js";

const AMONG = {
  all: "All items", predicted: "Predicted only", answered: "Answered", mine: "Answered by me",
  yes: "Answered yes", no: "Answered no", skipped: "Skipped",
};
const TYPING_PAUSE = 200;
const PAGE = 25;
const filter = { text: "", among: "all", label: null };
let input;

/** Have the view open on the items that have this label. */
export const aimAt = (label) => Object.assign(filter, { text: "", among: "all", label: label.id });

export function show(main) {
  let searches = 0;
  let timer;
  const results = h("ul.entries");
  const end = h("div.end", { role: "status" });
  const labelChoice = h("div.choice");

  /** A slow search comes in parts, until there is `room` for no more. */
  async function load(search, after, room = PAGE) {
    fill(end, waiting("Searching…"));
    try {
      const page = await call("browse", { ...filter, by: session.by, after });
      if (search !== searches) return;
      const words = filter.text.split(/\s+/).filter(Boolean);
      const entries = page.items.map((entry) => entryView(entry, { words }));
      results.append(...entries);
      if (after !== null && room === PAGE && document.activeElement === document.body) entries[0]?.querySelector("button").focus();
      const count = results.children.length;
      if (page.after === null) fill(end, h("p.hint", count ? `${counted(count, "item")} in all.` : "No item matches."));
      else if (entries.length < room) load(search, page.after, room - entries.length);
      else fill(end, button("", () => load(search, page.after), "Show more"));
    } catch (error) {
      if (search === searches) fill(end, failure(error), button("", () => load(search, after), "Try again"));
    }
  }

  function update(changes) {
    Object.assign(filter, changes);
    const label = project.labels.get(filter.label);
    filter.label = label?.id ?? null;
    const choose = () => pickLabel("Show the items with a label", (chosen) => update({ label: chosen.id }));
    fill(labelChoice, label ? button(".picked", () => update({ label: null }), h("bdi", label.name), h("span", { role: "img", "aria-label": "remove" }, "×")) : button("", choose, "Any label"));
    if ("label" in changes) labelChoice.firstChild.focus();
    fill(results);
    load(++searches, null);
  }

  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => update({ text: input.value }), TYPING_PAUSE);
  };
  input = h("input", { type: "search", dir: "auto", value: filter.text, maxLength: 1000, placeholder: "Words, or an id", oninput });
  const options = Object.entries(AMONG).map(([value, name]) => h("option", { value, selected: value === filter.among }, name));
  const among = h("select", { onchange: () => update({ among: among.value }) }, options);
  const filters = h("div.filters", { role: "search" }, field("Search", input), h("div.field", h("span", "Label"), labelChoice), field("Among", among));
  fill(main, h("div.page", filters, results, end));
  update({});
}

export const press = (name) => name === "/" && (input.focus(), true);
