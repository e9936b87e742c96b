// The frame of the page: its views, its keys, and who is answering.
import * as ask from "./ask.js";
import * as browse from "./browse.js";
import { button, byId, dialog, field, fill, formDialog, h } from "./dom.js";
import { restart } from "./flow.js";
import * as labels from "./labels.js";
import * as progress from "./progress.js";
import { loadProject, project } from "./project.js";
import * as review from "./review.js";
import { call, resume, session, showTrouble, stored } from "./server.js";

const VIEWS = { ask, browse, review, progress, labels };
const KEYS = [
  ["Y or →", "Yes"], ["N or ←", "No"], ["S", "Skip what is not marked"], ["U or Backspace", "Undo"],
  ["/", "Add another label, or search"], ["1 to 9, 0", "Tick one of several labels"],
  ["↑ ↓ and Space", "Move among the labels, and tick"], ["Enter", "Done: what is not ticked is no"],
  ["A B R P L", "Answer, Browse, Review, Progress, Labels"], ["?", "These keys"],
];
const main = document.querySelector("main");
let view = null;

/** The token leaves the address at once, so that it is not copied or bookmarked along with it. */
function takeToken() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return;
  stored["fewask/token"] = token;
  history.replaceState(null, "", location.pathname);
}

function route() {
  const wanted = location.hash.slice(1);
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "ask";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  view?.hide?.();
  scrollTo(0, 0);
  (view = VIEWS[name]).show(main);
}

function press(event) {
  const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
  if (typing && event.key === "Escape" && !event.target.closest("dialog")) event.preventDefault(), event.target.blur();
  if (typing || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  // On a keyboard for another script, the key in the same place does the job.
  const place = /^(Key|Digit)/.test(event.code) && /[^\x00-\x7f]|^Process$/.test(event.key);
  const name = (place ? event.code.at(-1) : event.key).toLowerCase();
  if (event.repeat && !view.repeats?.(name)) return;
  const other = Object.keys(VIEWS).find((each) => each[0] === name);
  if (name === "?") showKeys();
  else if (other) history.pushState(null, "", `#${other}`), route();
  else if (!view.press?.(name, event)) return;
  event.preventDefault();
}

function showKeys() {
  const box = dialog("Keys",
    h("dl.keys", KEYS.map(([keys, job]) => [h("dt", keys), h("dd", job)])),
    h("div.buttons", button("", () => box.close(), "Close")));
}

function become(by) {
  session.by = by;
  fill(byId("person"), h("bdi", by || "Add your name"));
}

/** A name that differs from a known one only in case is that person. */
function askName() {
  const name = h("input", { dir: "auto", maxLength: 100, value: session.by, list: "people", autocomplete: "off", required: project.shared });
  const known = h("datalist", { id: "people" }, project.people.map((value) => h("option", { value })));
  const hint = h("p.hint", "Answers are kept under this name. With it you go on where you were, in any browser.");
  const box = formDialog("Who is answering?", "Start", [field("Name", name), known, hint], async () => {
    const typed = name.value.trim().normalize();
    if (typed === "import") throw new Error("That name stands for the labels that came with the items. Choose another.");
    if (view) await call("leave", { by: session.by }).catch(() => {});
    become((stored[`fewask/${project.id}/name`] = project.people.find((by) => by.toLowerCase() === typed.toLowerCase()) ?? typed));
    if (view) restart(), setTimeout(route);
  });
  name.select();
  return new Promise((resolve) => box.addEventListener("close", resolve));
}

async function start() {
  try {
    await loadProject();
  } catch (error) {
    showTrouble(error.message);
    return setTimeout(start, 1500);
  }
  showTrouble(null);
  document.title = `${project.name} · fewask`;
  fill(byId("project-name"), project.name);
  const name = stored[`fewask/${project.id}/name`];
  become(name ?? "");
  resume();
  if (name === undefined && project.people.length) await askName();
  while (project.shared && !session.by) await askName();
  byId("person").onclick = askName;
  byId("help").onclick = showKeys;
  addEventListener("keydown", press);
  route();
}

addEventListener("hashchange", () => (takeToken(), view && route()));
takeToken();
start();
