// The question view: the item, what is asked about it, and the keys that answer.
import { cardContent } from "./card.js";
import { button, fill, h, key, number } from "./dom.js";
import * as flow from "./flow.js";
import { pickLabel } from "./picker.js";
import { adviceList } from "./progress.js";
import { crumbs, project } from "./project.js";
import { call } from "./server.js";
import { Sheet } from "./sheet.js";

const DIGITS = "1234567890";
const SCROLLED_LABELS = 40;
const stage = h("div.stage");
const last = h("p.last", { role: "status" });
const undoButton = button(".quiet", undo, key("U"), "Undo");
const view = h("div.ask", stage, h("div.foot", last, undoButton));
const item = h("div.item", { tabIndex: 0, role: "group", "aria-label": "Item" });
const why = h("p.why");
const subject = h("article.subject", item, why);
const panel = h("section.question", { "aria-labelledby": "asked" });
const added = h("ul.chips", { "aria-label": "Labels that you added" });
const more = h("div.more", button(".quiet", volunteer, key("/"), "Add another label"), added);
/** What needs scrolling back. Asking an element where it stands would lay the page out once more. */
const scrolled = new WeakSet();
let sheet = null;
let rows = new Map();
let confirmButton = null;
let lastAsked = "";

export function show(main) {
  fill(main, view);
  flow.watch(render, renderLast);
  focusFirst();
}

export const hide = () => flow.watch(null, null);

/** Whether the key was one of this view's. */
export function press(name, event) {
  if (name === "u" || name === "backspace") return undo(), true;
  if (!sheet) return false;
  const several = sheet.asked.length > 1;
  const step = { arrowdown: 1, arrowup: -1 }[name];
  const numbered = sheet.asked.find((label) => digitOf(label) === name);
  if (name === "y" || name === "arrowright") decide(true);
  else if (name === "n" || name === "arrowleft") decide(false);
  else if (name === "s") submit(null);
  else if (name === "/") volunteer();
  else if (several && name === "enter" && !event.target.closest("button, a")) finish();
  else if (several && step) rows.get(sheet.asked[sheet.asked.indexOf(pointed()) + step])?.focus();
  else if (several && numbered) toggle(numbered);
  else return false;
  return true;
}

/** Keys that move rather than answer may repeat while held. */
export const repeats = (name) => name === "arrowdown" || name === "arrowup";

/** Where there are digits enough, each label keeps its own from question to question. */
const digitOf = (label) => DIGITS[project.labels.size <= DIGITS.length ? label.order : sheet.asked.slice(0, DIGITS.length).indexOf(label)];
const pointed = () => sheet.asked.find((label) => rows.get(label) === document.activeElement) ?? sheet.open[0] ?? sheet.asked[0];
const anyYes = () => [...sheet.marks.values()].includes(true);
const mustChoose = () => project.single && sheet.asked.length === project.labels.size;

/** Yes or no to the label in focus. The last one answers the question. */
function decide(value) {
  const label = pointed();
  sheet.mark(label, value);
  if (!sheet.open.length) return confirm();
  rows.get(sheet.open.find((next) => next.order > label.order) ?? sheet.open[0]).focus();
  renderMarks();
}

function toggle(label) {
  if (sheet.marks.get(label)) sheet.clear(label);
  else sheet.mark(label, true);
  if (project.single) return confirm();
  rows.get(label)?.focus();
  renderMarks();
}

function volunteer() {
  const opened = sheet;
  pickLabel("Another label that applies", (label) => {
    if (sheet !== opened) return;
    sheet.mark(label, true);
    if (project.single || (sheet.asked.length === 1 && !sheet.open.length)) return confirm();
    rows.get(label)?.scrollIntoView({ block: "nearest" });
    renderMarks();
  });
}

function confirm() {
  if (!mustChoose() || anyYes()) submit(false);
  else renderMarks();
}

/** "The rest is no" must not take in labels that lie below the fold unseen. In a long list one types instead. */
function hasUnseen() {
  if (!confirmButton?.isConnected || sheet.asked.length > SCROLLED_LABELS) return false;
  const fold = Math.min(innerHeight, confirmButton.getBoundingClientRect().top, stage.querySelector(".tree").getBoundingClientRect().bottom);
  sheet.seen = Math.max(sheet.seen, sheet.asked.findLastIndex((label) => rows.get(label).getBoundingClientRect().bottom <= fold) + 1);
  return sheet.seen < sheet.asked.length && sheet.open.length > 0;
}

function finish() {
  if (!hasUnseen()) return confirm();
  const next = rows.get(sheet.asked[sheet.seen++]);
  next.scrollIntoView({ block: "center" });
  next.focus();
  renderConfirm();
}

const submit = (rest) => flow.answer(sheet.answers(rest));

function undo() {
  if (sheet?.back()) {
    renderMarks();
    rows.get(sheet.open[0])?.focus();
  } else flow.undo();
}

/** In a run on one item its text stays as it is, scrolled to where the person was reading. */
function render(question, pause) {
  sheet = question && new Sheet(question.labels);
  rows = new Map();
  confirmButton = null;
  if (!question) return fill(stage, paused(pause));
  const { card } = question;
  if (panel.parentNode !== stage) fill(stage, subject, panel);
  if (item.dataset.item !== `${card.item}`) {
    fill(item, h("p.id", h("bdi", card.id)), cardContent(card)).dataset.item = card.item;
    if (scrolled.delete(item)) item.scrollTop = 0;
  }
  if (scrolled.delete(document)) scrollTo(0, 0);
  fill(why, question.why && [h("strong", "Why this one? "), question.why]);
  fill(panel, sheet.asked.length > 1 ? severalLabels() : oneLabel(sheet.asked[0]));
  panel.dataset.ticket = question.ticket;
  panel.classList.toggle("switched", lastAsked !== (lastAsked = question.labels.join()));
  renderMarks();
  focusFirst();
}

function focusFirst() {
  const target = rows.get(sheet?.asked[0]) ?? item;
  if (target !== document.activeElement && !document.querySelector("dialog[open]")) target.focus({ preventScroll: true });
}

const skipButton = () => button(".skip", () => submit(null), key("S"), "Skip");

function oneLabel(label) {
  return [
    h("div.one",
      h("p.lead", "Does this label apply?"),
      h("h2", { id: "asked" }, crumbs(label), h("bdi.name", label.short)),
      label.description ? h("p.about", { dir: "auto" }, label.description) : null),
    more,
    h("div.actions", button(".yes", () => decide(true), key("Y"), "Yes"), button(".no", () => decide(false), key("N"), "No"), skipButton()),
  ];
}

/** The asked labels as a tree. Labels over them that are not asked stand as headings. */
function severalLabels() {
  const asked = new Set(sheet.asked);
  const shown = [...new Set(sheet.asked.flatMap((label) => [...label.path, label]))];
  const row = (label) => {
    const style = { "--depth": Math.min(label.path.length, 8) };
    if (!asked.has(label)) return h("li.heading", { style }, h("bdi", label.short));
    const box = h("input", { type: "checkbox", onchange: () => toggle(label) });
    const digit = digitOf(label);
    rows.set(label, box);
    return h("li", { style }, h("label.row", box,
      h("span.words", h("bdi.name", label.short), label.description ? h("span.about", { dir: "auto" }, label.description) : null),
      digit ? key(digit) : null));
  };
  if (!mustChoose()) confirmButton = button(".yes", finish);
  return [
    h("h2.lead", { id: "asked" }, `Which of these ${number(sheet.asked.length)} ${project.single ? "applies" : "apply"}?`),
    h(project.single ? "ul.tree.single" : "ul.tree", shown.map(row)),
    more,
    h("div.actions", confirmButton, skipButton()),
  ];
}

function renderMarks() {
  for (const [label, box] of rows) {
    box.checked = sheet.marks.get(label) === true;
    box.parentElement.classList.toggle("denied", sheet.marks.get(label) === false);
  }
  const chip = (label) => h("li", button(".chip.is-yes", () => toggle(label), h("bdi", label.name), h("span", { "aria-label": "remove", role: "img" }, "×")));
  fill(added, sheet.added.map(chip));
  renderConfirm();
}

function renderConfirm() {
  if (!sheet || !confirmButton) return;
  const ticked = sheet.asked.filter((label) => sheet.marks.get(label)).length;
  const text = hasUnseen() ? "More labels ↓" : ticked ? `Only ${ticked === 1 ? "this one" : `these ${ticked}`}` : "None of these";
  if (confirmButton.lastChild?.data !== text) fill(confirmButton, key("Enter"), text);
}

for (const type of ["scroll", "resize"]) addEventListener(type, renderConfirm, true);
addEventListener("scroll", (event) => scrolled.add(event.target), true);

function paused({ state, problem }) {
  const note = (title, ...text) => h("section.pause", h("h2", title), text);
  const onward = h("p", h("a", { href: "#progress" }, "See the progress, and export the labels"));
  if (problem) return note("No new questions can be chosen", h("p.error", problem), h("p", "Your answers are saved."));
  if (state === "done") {
    const done = note("Nothing is left to ask", onward);
    const explain = (summary) => fill(done, h("h2", summary.target?.met ? "The target is met" : "Nothing is left to ask"), adviceList(summary), onward);
    call("progress?fresh=true").then(explain, () => {});
    return done;
  }
  if (state === "others") return note("Nothing is left for you", h("p", "The last questions are for other people."), onward);
  if (state !== "learning") return h("section.pause.waiting", h("p", "Waiting for the server…"));
  return h("section.pause.waiting", h("p", "Choosing the next questions…"),
    h("p.hint", "The model is learning. After a start, an edit or many answers at once, that takes a while. ",
      h("a", { href: "#progress" }, "Progress"), " and ", h("a", { href: "#labels" }, "Labels"), " work meanwhile."));
}

function renderLast({ text, state, turns }) {
  fill(last, text && [h(`span.state.${state}`, { saved: "Saved", saving: "Saving…", refused: "Not saved" }[state]), h("span.said", text)]);
  undoButton.hidden = !turns && !text;
}
