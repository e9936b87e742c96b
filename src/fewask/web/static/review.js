// The review view: conflicts between people, then the answers most likely to be wrong, one at a time.
import { cardContent } from "./card.js";
import { button, counted, fill, h, key, loadInto, percent } from "./dom.js";
import { votesLine } from "./entry.js";
import { crumbs, project } from "./project.js";
import { call, outbox, send } from "./server.js";

let actions = {};

export const press = (name) => Object.hasOwn(actions, name) && (actions[name](), true);

export function show(main) {
  const place = h("div.ask");
  actions = {};
  fill(main, place);
  loadInto(place, async () => {
    await outbox.at(-1)?.done;
    const doubts = (await call("review")).filter(({ label }) => project.labels.has(label));
    return place.isConnected && reviewing(doubts, () => show(main));
  });
}

function reviewing(doubts, again) {
  const stage = h("div.stage");
  const last = h("p.last", { role: "status" });
  const undoButton = button(".quiet", back, key("U"), "Undo");
  /** For each doubt that is behind us: the ruling on its way or sent, or null if it was left. */
  const rulings = [];

  function rule(value) {
    if (stage.inert) return;
    const { card, label, answer } = doubts[rulings.length];
    const entry = value === null ? null : send("ruling", { item: card.item, label, value });
    const text = [value === null ? "Left " : value === answer ? "Confirmed " : "Corrected ", h("bdi", project.labels.get(label).short)];
    rulings.push(entry);
    report(entry, text);
    render();
  }

  /** Only a ruling that was stored is taken back: otherwise the undo would hit an earlier answer. */
  async function back() {
    if (!rulings.length || stage.inert) return;
    stage.inert = true;
    const stored = await rulings.pop()?.done;
    stage.inert = false;
    if (stored) report(send("undo", {}), "Took back your last ruling");
    else fill(last);
    render();
  }

  function report(entry, text) {
    const state = h("span.state.saving", "Saving…");
    fill(last, entry && state, h("span.said", text));
    entry?.done.then((saved) => state.replaceWith(saved ? h("span.state.saved", "Saved") : h("span.state.refused", "Not saved")));
  }

  function render() {
    const doubt = doubts[rulings.length];
    undoButton.hidden = !rulings.length;
    actions = { u: back, backspace: back };
    if (!doubt) return fill(stage, ending(doubts.length, again));
    const [yes, no, leave] = [true, false, null].map((value) => () => rule(value));
    Object.assign(actions, { y: yes, arrowright: yes, n: no, arrowleft: no, s: leave });
    const { card, answer, votes, wrong, conflict } = doubt;
    const label = project.labels.get(doubt.label);
    const item = h("div.item", { tabIndex: 0, role: "group", "aria-label": "Item", "data-item": card.item }, h("p.id", h("bdi", card.id)), cardContent(card));
    const reason = conflict ? "People disagree." : `The other answers make this one ${percent(wrong)} likely to be wrong.`;
    fill(stage,
      h("article.subject", item, h("p.why", h("strong", "Why this one? "), reason)),
      h("section.question", { "aria-labelledby": "asked" },
        h("div.one",
          h("p.lead", `Review ${rulings.length + 1} of ${doubts.length}: does this label apply?`),
          h("h2", { id: "asked" }, crumbs(label), h("bdi.name", label.short)),
          label.description ? h("p.about", { dir: "auto" }, label.description) : null),
        h("p.standing", "It stands as ", h("strong", answer ? "yes" : "no"), ". ", h("span.hint", votesLine(votes))),
        h("div.actions", button(".yes", yes, key("Y"), "Yes"), button(".no", no, key("N"), "No"), button(".skip", leave, key("S"), "Leave"))));
    setTimeout(() => item.focus({ preventScroll: true }));
  }

  render();
  return [stage, h("div.foot", last, undoButton)];
}

function ending(count, again) {
  return h("section.pause",
    h("h2", count ? `You have been through ${counted(count, "answer")}` : "Nothing to review"),
    count ? h("p", button("", again, "Look for more")) : h("p", "No answer looks doubtful, and nobody disagrees."));
}
