// The project's labels, and the rules between them.
import { h } from "./dom.js";
import { call, session } from "./server.js";

/** What the server said of the project. `labels` maps ids to labels, in the order of the tree. */
export const project = {};

export async function loadProject(described) {
  described ??= await call("project");
  session.project = described.id;
  const all = new Map(described.labels.map((label) => [label.id, { ...label, children: [], groups: [] }]));
  for (const label of all.values()) {
    label.parents = label.parents.map((id) => all.get(id));
    for (const parent of label.parents) parent.children.push(label);
  }
  for (const ids of described.groups) {
    const group = ids.map((id) => all.get(id));
    for (const label of group) label.groups.push(group);
  }
  const labels = new Map();
  const visit = (label, path) => {
    const above = path.length ? `${path.at(-1).name}/` : "";
    const short = label.name.startsWith(above) ? label.name.slice(above.length) || label.name : label.name;
    labels.set(label.id, Object.assign(label, { path, short, order: labels.size }));
    for (const child of label.children) if (child.parents[0] === label) visit(child, [...path, label]);
  };
  for (const label of all.values()) if (!label.parents.length) visit(label, []);
  const independent = !described.groups.length && described.labels.every((label) => !label.parents.length);
  Object.assign(project, described, { labels, independent });
}

/** The label with all that lie over it (`parents`) or under it (`children`). */
export function kin(label, direction) {
  const found = new Set([label]);
  for (const each of found) for (const next of each[direction]) found.add(next);
  return found;
}

/** What this answer makes of each label, itself included: a Map from label to true or false. */
export function implied(label, value) {
  const yes = value ? [...kin(label, "parents")] : [];
  const denied = value ? yes.flatMap((each) => each.groups.flat().filter((rival) => rival !== each)) : [label];
  const no = denied.flatMap((each) => [...kin(each, "children")]);
  return new Map([...no.map((each) => [each, false]), ...yes.map((each) => [each, true])]);
}

/** The labels that match these letters, best first: by the start of a name or of a word, then anywhere. */
export function search(text) {
  const fold = (words) => words.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const typed = fold(text.trim());
  const words = typed.split(/\s+/);
  const rank = (label) => {
    label.folded ??= [label.short, [...label.path, label].map((each) => each.short).join(" "), label.description].map(fold);
    const [name, path, description] = label.folded;
    const within = (whole) => words.every((word) => whole.includes(word));
    const starts = name.split(/[^\p{L}\p{N}]+/u).some((word) => word.startsWith(typed));
    return [name === typed, name.startsWith(typed), starts, within(name), within(path), within(`${path} ${description}`)].indexOf(true);
  };
  const ranked = [...project.labels.values()].map((label) => [rank(label), label]).filter(([at]) => at >= 0);
  return ranked.sort(([a], [b]) => a - b).map(([, label]) => label);
}

/** The names over a label, as in "Money › ". */
export const crumbs = (label) => label.path.length > 0 && h("span.crumbs", label.path.map((each) => [h("bdi", each.short), " › "]));
