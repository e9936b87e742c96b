// One item in a list, with its labels as chips that open for correcting.
import { cardContent } from "./card.js";
import { button, dialog, fill, h, key, notify, number, percent } from "./dom.js";
import { pickLabel } from "./picker.js";
import { project } from "./project.js";
import { call, send, session } from "./server.js";

const SHOWN = 8;
const WORDS = { true: "yes", false: "no", null: "skipped" };

export const personName = (by) => by || "Unnamed";
export const votesLine = (votes) => votes.map(([by, value], at) => [at ? " · " : "", h("bdi", personName(by)), `: ${WORDS[value]}`]);

/** The labels worth a chip: those that apply or are predicted, and those that someone has answered. */
function cellsOf(entry) {
  const [known, guesses, votes] = [new Map(entry.known), new Map(entry.guesses), new Map()];
  for (const [label, ...vote] of entry.votes) votes.set(label, [...(votes.get(label) ?? []), vote]);
  const cell = (label) => ({ label, known: known.get(label) ?? null, chance: guesses.get(label) ?? null, votes: votes.get(label) ?? [] });
  const ids = new Set([...known.keys(), ...guesses.keys(), ...votes.keys()]);
  const cells = [...ids].filter((id) => project.labels.has(id)).map(cell);
  return cells.filter(({ known, votes }) => known !== false || votes.length);
}

export function entryView(entry, { words }) {
  const { card } = entry;
  const chips = h("ul.chips", { "aria-label": "Labels" });
  let all = false;

  /** To correct what others have said takes a ruling: one more vote might be outweighed. */
  async function tell(label, value) {
    chips.ariaBusy = "true";
    const overrules = entry.known.some(([id]) => id === label.id) && entry.votes.some(([, by]) => by !== session.by);
    const [path, fields] = overrules ? ["ruling", { label: label.id, value }] : ["answer", { said: [[label.id, value]] }];
    const saved = await send(path, { item: card.item, ...fields }).done;
    if (saved) notify(["Saved: ", WORDS[value], " to ", h("bdi", label.name), "."], 3);
    Object.assign(entry, await call(`items/${card.item}`).catch(() => {}));
    const focused = chips.contains(document.activeElement);
    chips.ariaBusy = null;
    render();
    if (focused) (chips.querySelector(`[data-label="${label.id}"]`) ?? chips.querySelector("button")).focus();
  }

  function correct(label, cell) {
    const answer = (value) => () => {
      box.close();
      tell(label, value);
    };
    const keys = { y: answer(true), n: answer(false) };
    const box = dialog("Does this label apply?",
      h("p.big", h("bdi.name", label.name)),
      label.description ? h("p.about", { dir: "auto" }, label.description) : null,
      cell.votes.length > 0 && h("p.hint", votesLine(cell.votes)),
      h("div.actions", button(".yes", keys.y, key("Y"), "Yes"), button(".no", keys.n, key("N"), "No"), button(".skip", () => box.close(), key("Esc"), "Leave")));
    box.onkeydown = (event) => {
      const chosen = !event.ctrlKey && !event.metaKey && keys[event.key.toLowerCase()];
      if (chosen) event.preventDefault(), chosen();
    };
  }

  function chip(cell) {
    const label = project.labels.get(cell.label);
    const disputed = [true, false].every((side) => cell.votes.some(([, value]) => value === side));
    const [kind, note] =
      cell.known !== null ? [WORDS[cell.known], disputed ? "disputed" : cell.votes.some(([, value]) => value !== null) ? "" : "implied"]
      : cell.chance !== null ? ["guess", percent(cell.chance)] : ["skipped", "skipped"];
    const spoken = { yes: "Yes: ", no: "No: ", guess: "Predicted: ", skipped: "" }[kind];
    const control = button(`.chip.is-${kind}`, () => correct(label, cell), h("span.spoken", spoken), h("bdi", label.name), note ? h("small", note) : null);
    control.dataset.label = label.id;
    return h("li", control);
  }

  function render() {
    const cells = cellsOf(entry);
    const yeses = cells.filter((cell) => cell.known);
    const guesses = cells.filter((cell) => cell.known === null).sort((a, b) => b.chance - a.chance);
    const sorted = [...yeses, ...guesses, ...cells.filter((cell) => cell.known === false)];
    const shown = all || sorted.length === SHOWN + 1 ? sorted.length : Math.max(SHOWN, yeses.length);
    const unfold = () => {
      all = true;
      render();
      chips.children[shown].firstChild.focus();
    };
    fill(chips,
      sorted.slice(0, shown).map(chip),
      shown < sorted.length && h("li", button(".link", unfold, `${number(sorted.length - shown)} more`)),
      h("li", button(".link", () => pickLabel("Another label that applies", (label) => tell(label, true)), "Add a label")));
  }

  render();
  const aside = entry.set_aside && " · set aside, because it is empty or cannot be read";
  return h("li.entry", { "data-item": card.item }, h("p.id", h("bdi", card.id), aside), cardContent(card, { brief: true, words }), chips);
}
