// Which question is on the screen. The next is at hand already, so it shows while the answer is on its way.
import { preload } from "./card.js";
import { byId, counted, fill, h } from "./dom.js";
import { loadProject, project } from "./project.js";
import { events, outbox, poll, send, trouble } from "./server.js";

const BUSY_POLL = 150;
const WAITING_POLL = 1500;
const IDLE_POLL = 20_000;
const NAMED = 4;

let deal = { questions: [], state: "learning" };
let current = null;
let last = { text: null };
let render = null;
let renderLast = null;
let drawn;
let timer;
const answered = new Set();

/** How long the question has been in sight. */
const stopwatch = {
  total: 0,
  since: null,
  update() {
    const now = performance.now();
    this.total += now - (this.since ?? now);
    this.since = current && render && !document.hidden ? now : null;
    return this.total / 1000;
  },
};

/** Have these called with the question (or why there is none) and with the last answer. `null` while out of sight. */
export function watch(onQuestion, onLast) {
  [render, renderLast] = [onQuestion, onLast];
  stopwatch.update();
  if (!render) return;
  draw();
  renderLast({ ...last, turns: deal.turns });
  recheck();
}

/** Start again, for another person. */
export function restart() {
  [deal, current, last] = [{ questions: [], state: "learning" }, null, { text: null }];
  draw();
  recheck();
}

/** `said` is [label, true, false or null] pairs about the question on the screen. */
export function answer(said) {
  const { ticket, card } = current;
  const seconds = Math.round(1000 * stopwatch.update()) / 1000;
  answered.add(ticket);
  current = null;
  const entry = send("answer", { ticket, item: card.item, said: said.map(([label, value]) => [label.id, value]), seconds });
  advance();
  report(entry, spelled(said));
}

export function undo() {
  current = null;
  report(send("undo", {}), "Taking back your last answer");
  advance();
}

const listed = (names) => (names.length > NAMED ? counted(names.length, "label") : names.map((name, at) => [at ? ", " : "", h("bdi", name)]));

function spelled(said) {
  const part = (word, value) => {
    const names = said.filter((pair) => pair[1] === value).map(([label]) => label.short);
    return names.length ? [h("span", word, listed(names))] : [];
  };
  return [...part("Yes: ", true), ...part("No: ", false), ...part("Skipped: ", null)];
}

function report(entry, text) {
  const update = (changes) => renderLast?.({ ...Object.assign(last, changes), turns: deal.turns });
  update({ entry, text, state: "saving" });
  entry.done.then((reply) => {
    if (last.entry !== entry) return;
    if (!reply) update({ state: "refused", text: entry.path === "undo" ? null : text });
    else update({ state: "saved", text: reply.undone ? ["Took back ", listed(reply.undone.labels), " on #", h("bdi", reply.undone.id)] : text });
  });
}

/** A question waits for an undo, and for an answer about its item that may settle it. */
function ready(question) {
  const settles = ({ body }) => body.item === question.card.item && (!project.independent || body.said.some(([id]) => question.labels.includes(id)));
  return !outbox.some((entry) => entry.path === "undo" || settles(entry)) && question.labels.every((id) => project.labels.has(id));
}

function advance() {
  const sending = new Set(outbox.map((entry) => entry.body.ticket));
  const coming = deal.questions.filter(({ ticket }) => !answered.has(ticket) && !sending.has(ticket));
  if (!current && coming.length && ready(coming[0])) {
    current = coming[0];
    Object.assign(stopwatch, { total: 0, since: null }).update();
  }
  draw();
  for (const question of coming) preload(question.card);
  clearTimeout(timer);
  const learning = !current && !trouble && !deal.problem && ["learning", "asking"].includes(deal.state);
  // On the last question at hand it looks for the next soon, then less and less often.
  const idle = coming.length > 1 ? IDLE_POLL : Math.min(IDLE_POLL, BUSY_POLL + 500 * stopwatch.update());
  timer = setTimeout(beat, learning ? BUSY_POLL : current && !trouble ? (render ? idle : IDLE_POLL) : WAITING_POLL);
}

function draw() {
  const pause = { state: outbox.length || trouble ? "sending" : deal.state === "asking" ? "learning" : deal.state, problem: deal.problem };
  const showing = current ?? JSON.stringify(pause);
  if (!render || showing === drawn) return;
  drawn = showing;
  render(current, pause);
}

async function beat() {
  if (!document.hidden && !(await poll())) advance();
}

/** On coming back. Only now may the question be swapped: at any other time a key could land on the wrong one. */
async function recheck() {
  const shown = current;
  if ((await poll()) && shown && current === shown) {
    const fresh = deal.questions.find(({ ticket }) => ticket === shown.ticket);
    if (fresh?.labels.length !== shown.labels.length) current = null;
  }
  advance();
}

/** Show the question anew, as after its labels were edited. */
export function redraw() {
  drawn = undefined;
  if (current?.labels.some((id) => !project.labels.has(id))) current = null;
}

events.addEventListener("deal", async ({ detail }) => {
  const turns = deal.turns;
  deal = detail;
  fill(byId("count"), counted(deal.answers, "answer"));
  if (!turns !== !deal.turns) renderLast?.({ ...last, turns: deal.turns });
  if (deal.revision !== project.revision) await loadProject().catch(() => {});
  advance();
});
events.addEventListener("refused", recheck);
document.addEventListener("visibilitychange", () => {
  stopwatch.update();
  if (!document.hidden && project.id) recheck();
});
