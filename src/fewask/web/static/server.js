// Talking to the server. An answer stays in this browser's storage until the server says that it is on the disk.
import { byId, counted, fill, h, notify } from "./dom.js";

const TIMEOUT = 10_000;
const LONGEST_PAUSE = 2000;
const UNREACHABLE = "The server cannot be reached.";

/** The browser's storage; where that is forbidden, only until the page closes. */
export const stored = (() => {
  try {
    return window.localStorage ?? {};
  } catch {
    return {};
  }
})();

export const session = { project: null, by: "" };
/** Sends `deal` with each reply that holds this person's questions, and `refused` for an entry that was. */
export const events = new EventTarget();
const emit = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));

export async function request(path, body, signal) {
  const headers = { "content-type": "application/json" };
  if (stored["fewask/token"]) headers.authorization = `Bearer ${stored["fewask/token"]}`;
  if (session.project) headers["x-fewask-project"] = session.project;
  const sending = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`api/${path}`, { headers, signal, ...sending }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const final = response.status === 400 || response.status === 413;
  throw Object.assign(new Error(error ?? `The server failed (${response.status}).`), { final });
}

export const call = async (path, body, signal) => (await request(path, body, signal)).json();

/** Answers and undos on their way, oldest first. Each has a key, so sending one twice counts it once. */
export const outbox = [];
let flushing = false;
let sends = 0;
let stamp = 0;
const prefix = () => `fewask/${session.project}/outbox/`;

/** Take over what an earlier page left unsent. */
export function resume() {
  const names = Object.keys(stored).filter((name) => name.startsWith(prefix()));
  outbox.push(...names.sort().map((name) => ({ name, ...JSON.parse(stored[name]) })));
  flush();
}

/** Gives the entry. Its `done` is, in the end, the server's reply, or nothing if it was refused. */
export function send(path, fields) {
  const key = [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("-");
  stamp = Math.max(stamp + 1, Date.now());
  const entry = { name: `${prefix()}${stamp}-${key}`, path, body: { ...fields, by: session.by, key } };
  entry.done = new Promise((resolve) => (entry.settle = resolve));
  outbox.push(entry);
  flush();
  try {
    stored[entry.name] = JSON.stringify({ path, body: entry.body });
  } catch {
    // The storage is full. The entry is still sent from memory.
  }
  if (byId("trouble").hasChildNodes()) showTrouble();
  return entry;
}

async function flush() {
  if (flushing) return;
  flushing = true;
  for (let pause = 100; outbox.length; ) {
    const entry = outbox[0];
    let deal;
    sends += 1;
    try {
      deal = await call(entry.path, entry.body, AbortSignal.timeout(TIMEOUT));
    } catch (error) {
      if (!error.final) {
        showTrouble(error.message);
        await new Promise((resolve) => setTimeout(resolve, (pause = Math.min(2 * pause, LONGEST_PAUSE))));
        continue;
      }
      notify(entry.path === "undo" ? error.message : `That answer was not saved. ${error.message}`);
    }
    outbox.shift();
    delete stored[entry.name];
    showTrouble(null);
    entry.settle?.(deal);
    if (!deal) emit("refused");
    if (deal && entry.body.by === session.by) emit("deal", deal);
  }
  flushing = false;
}

/** Ask for this person's questions, which also tells the server that they are still here. Whether it got them. */
export async function poll() {
  if (outbox.length) return false;
  const [before, by] = [sends, session.by];
  try {
    const deal = await call("questions", { by }, AbortSignal.timeout(TIMEOUT));
    if (sends !== before || by !== session.by) return false;
    showTrouble(null);
    emit("deal", deal);
    return true;
  } catch (error) {
    showTrouble(error.message);
    return false;
  }
}

export let trouble = null;

export function showTrouble(message = trouble) {
  const unsent = outbox.filter((entry) => entry.path !== "undo").length;
  const kept = unsent ? ` ${counted(unsent, "answer")} ${unsent === 1 ? "is" : "are"} kept in this browser.` : "";
  const text = (trouble = message) ? `${message}${kept} Trying again…` : "";
  if (text !== byId("trouble").textContent) fill(byId("trouble"), text ? h("p", text) : null);
}

addEventListener("beforeunload", (event) => trouble && outbox.length && event.preventDefault());
