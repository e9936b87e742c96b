// The progress view: how far the project is, how predictions are settling, and the export.
import { aimAt } from "./browse.js";
import { button, counted, field, fill, formDialog, h, loadInto, number, percent } from "./dom.js";
import { personName } from "./entry.js";
import { project } from "./project.js";
import { call, request } from "./server.js";

const SHOWN = 30;
const MEASURES = { f1: "F1", precision: "Precision", recall: "Recall" };
const FORMATS = {
  csv: "CSV", xlsx: "Excel", tsv: "TSV", parquet: "Parquet", jsonl: "JSON Lines",
  "label-studio": "Label Studio", doccano: "doccano", prodigy: "Prodigy",
};

/** The last model's figures show at once, and the latest's when it has learned, unless the person is busy with them. */
export function show(main) {
  const blocks = h("div.page");
  const parts = (summary) => [totals(summary), quality(summary), settling(summary), byLabel(summary), people(summary)];
  const refresh = (summary) => blocks.contains(document.activeElement) || fill(blocks, parts(summary));
  fill(main, h("div.page", h("div.title", h("h2", "Progress"), button(".primary", exportLabels, "Export…")), blocks));
  loadInto(blocks, async () => {
    const summary = await call("progress");
    if (summary.model_answers !== summary.answers) call("progress?fresh=true").then(refresh, () => {});
    return parts(summary);
  });
}

const interval = ({ low, high }) => ` ${(Math.floor(100 * low) / 100).toFixed(2)} to ${(Math.ceil(100 * high) / 100).toFixed(2)}`;
const section = (title, ...content) => h("section.block", h("h3", title), content);
const numeric = (...content) => h("td.number", content);

function table(name, heads, body) {
  const head = h("thead", h("tr", heads.map((text, at) => h(at ? "th.number" : "th", { scope: "col" }, text))));
  return h("div.scroll", { tabIndex: 0, role: "region", "aria-label": name }, h("table", head, body));
}

function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  return seconds < 90 ? `${Math.round(seconds)} s` : minutes < 100 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`;
}

function totals({ answers, items, items_read, skipped, spent, planned, measured }) {
  const amount = measured ? duration : (cost) => number(Math.round(cost));
  const tile = (name, value, rest) => h("div", h("dt", name), h("dd", value, rest ? h("small", ` of ${rest}`) : null));
  return [
    h("dl.totals",
      tile("Answers", number(answers)),
      tile("Items read", number(items_read), number(items)),
      tile(measured ? "Time, at this pace" : "Cost", amount(spent), planned && amount(planned)),
      tile("Skipped", number(skipped))),
    planned !== null && spent >= planned && h("p.hint", "What you planned to spend is spent. There are more questions, should you want them."),
  ];
}

export const adviceList = ({ advice = [] }) => h("ul.advice", advice.map((sentence) => h("li", sentence)));

/** An estimate, with its interval as a band on a line from 0 to 1. */
function estimate(name, { value, low, high }) {
  const band = h("i", { style: { left: percent(low), width: percent(high - low) } });
  return h("div", h("dt", name), h("dd", value.toFixed(2), h("small", interval({ low, high })), h("span.band", band, h("b", { style: { left: percent(value) } }))));
}

function quality(summary) {
  const found = Object.entries(MEASURES).filter(([measure]) => summary.quality?.[measure]);
  return section("How good the labels are",
    found.length > 0 && h("dl.estimates", found.map(([measure, name]) => estimate(name, summary.quality[measure]))),
    adviceList(summary));
}

function settling({ settling: points }) {
  const title = "How predictions are settling";
  if (points.length < 2) return section(title, h("p.hint", "This shows after a few rounds of answers."));
  const top = Math.max(0.1, Math.ceil(10 * Math.max(...points.map(({ changed }) => changed))) / 10);
  const bar = ({ answers, changed }) =>
    h("i", { title: `${percent(changed)} at ${counted(answers, "answer")}`, style: { height: `${(100 * changed) / top}%` } });
  const [first, last] = [points[0], points.at(-1)];
  const spoken = `The share that changed went from ${percent(first.changed)} to ${percent(last.changed)}.`;
  return section(title,
    h("p", `The last round of learning changed ${percent(last.changed)} of the predicted yeses. `,
      h("span.hint", "Each bar is a round. Steady predictions can still be wrong.")),
    h("div.chart", { role: "img", "aria-label": spoken },
      h("div.scale", h("span", percent(top)), h("span", "0%")),
      h("div.bars", points.slice(-80).map(bar)),
      h("div.span", h("span", counted(points.slice(-80)[0].answers, "answer")), h("span", number(last.answers)))));
}

function byLabel({ by_label, items, model_answers, answers, quality }) {
  const scores = new Map(quality?.by_label.filter(({ f1 }) => f1).map(({ name, f1 }) => [name, f1]));
  const score = (f1) => numeric(f1 ? [f1.value.toFixed(2), h("small.range", interval(f1))] : "–");
  const counts = new Map(by_label.map((row) => [row.name, row]));
  const labels = [...project.labels.values()].filter(({ name }) => counts.has(name));
  const row = (label) => {
    const { yes, no, predicted } = counts.get(label.name);
    const link = h("a", { href: "#browse", onclick: () => aimAt(label) }, h("bdi", label.short));
    const meter = h("span.meter", h("i", { style: { width: `${(100 * (predicted ?? 0)) / items}%` } }));
    return h("tr", h("th", { scope: "row", style: { "--depth": Math.min(label.path.length, 8) } }, link, quality?.weak.includes(label.name) && h("small.weak", "weak")),
      numeric(number(yes + no)), numeric(number(yes)), numeric(predicted === null ? "–" : number(predicted), meter),
      scores.size > 0 && score(scores.get(label.name)));
  };
  const body = h("tbody", labels.slice(0, SHOWN).map(row));
  const rest = button("", () => (fill(body, labels.map(row)), rest.remove()), `Show all ${number(labels.length)} labels`);
  const age = model_answers === null || model_answers === answers ? "" : `, by the model of the first ${counted(model_answers, "answer")}`;
  return section("Labels",
    table("Counts by label", ["Label", "Answers", "Yeses", "Predicted", ...(scores.size ? ["F1"] : [])], body),
    h("p.hint", `Answers count those that other answers imply. Predicted is an estimate of the items that have the label${age}.`),
    labels.length > SHOWN && rest);
}

function people({ people: turns, paces, cost, measured, agreement }) {
  const names = Object.keys(turns);
  const compared = new Map(agreement?.people.map((person) => [person.name ?? "", person]));
  const seconds = (by, part) => numeric(Object.hasOwn(paces, by) ? `${paces[by][part]} s` : "–");
  const share = (value) => numeric(typeof value === "number" ? percent(value) : "–");
  const row = (by) =>
    h("tr", h("th", { scope: "row" }, h("bdi", personName(by))), numeric(number(turns[by])), seconds(by, "read"), seconds(by, "decide"),
      agreement && [share(compared.get(by)?.agreement), share(compared.get(by)?.accuracy)]);
  const unit = measured ? " s" : "";
  return names.length > 0 && section("People",
    agreement && h("p", `People agree on ${percent(agreement.agreement)} of the ${counted(agreement.shared_cells, "question")} that several have answered. `,
      agreement.conflicts > 0 && h("a", { href: "#review" }, `Review ${counted(agreement.conflicts, "conflict")}`)),
    table("Counts by person", ["Name", "Questions", "To read", "To decide", ...(agreement ? ["Agrees", "Likely right"] : [])], h("tbody", names.map(row))),
    h("p.hint", `Questions are chosen for a cost of ${cost.read}${unit} to read an item and ${cost.decide}${unit} to decide on a label`, measured ? ", as measured here." : "."));
}

function exportLabels() {
  const format = h("select", Object.entries(FORMATS).map(([value, name]) => h("option", { value }, name)));
  const hint = h("p.hint", "Every item with its labels, and whether each was answered, implied or predicted.");
  formDialog("Export the labels", "Download", [field("Format", format), hint], async () => {
    const reply = await request("export", { format: format.value });
    const [, encoded, plain] = reply.headers.get("content-disposition").match(/filename(?:\*=utf-8''(.+)|="(.+)")/);
    const href = URL.createObjectURL(await reply.blob());
    h("a", { href, download: plain ?? decodeURIComponent(encoded) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}
