// What a person has marked so far on one question. No mark ever contradicts another.
import { implied, kin, project } from "./project.js";

export class Sheet {
  constructor(ids) {
    this.asked = ids.map((id) => project.labels.get(id)).filter(Boolean).sort((a, b) => a.order - b.order);
    /** From label to true or false: for the labels asked, and for those that the person added. */
    this.marks = new Map();
    this.history = [];
    /** How many of the asked labels, from the top, have been in sight. */
    this.seen = 0;
  }

  get added() {
    const asked = new Set(this.asked);
    return [...this.marks.keys()].filter((label) => !asked.has(label));
  }

  get open() {
    return this.asked.filter((label) => !this.marks.has(label));
  }

  /** Mark a label, and with it the asked labels that it settles. Marks that it contradicts give way. */
  mark(label, value) {
    this.history.push(new Map(this.marks));
    const asked = new Set(this.asked);
    for (const [other, follows] of implied(label, value)) {
      if (other === label || asked.has(other)) this.marks.set(other, follows);
      else if (this.marks.get(other) !== follows) this.marks.delete(other);
    }
  }

  /** Take back a yes, with the yeses that need it and the noes that it brought. */
  clear(label) {
    this.history.push(new Map(this.marks));
    const brought = [...implied(label, true)].filter(([, follows]) => !follows).map(([other]) => other);
    for (const other of [...kin(label, "children"), ...brought]) this.marks.delete(other);
    for (const [other, value] of [...this.marks]) {
      for (const [each, follows] of implied(other, value)) if (this.asked.includes(each)) this.marks.set(each, follows);
    }
  }

  /** Take back the last mark. Whether there was one. */
  back() {
    const before = this.history.pop();
    this.marks = before ?? this.marks;
    return Boolean(before);
  }

  /** [label, answer] pairs, with `rest` (false, or null for a skip) for the unmarked. What a no settles is left out. */
  answers(rest) {
    const all = new Map([...this.open.map((label) => [label, rest]), ...this.marks]);
    const settled = (label) => [...kin(label, "parents")].some((above) => above !== label && all.get(above) === false);
    const chosen = project.single && [...all.values()].includes(true);
    return [...all].filter(([label, value]) => (chosen ? value : !settled(label)));
  }
}
