// An item: its images, its texts and its short fields.
import { button, failure, fill, h, number } from "./dom.js";
import { request } from "./server.js";

const KEPT_IMAGES = 120;
const EXCERPT = 420;
const SHORT = 200;
const images = new Map();

/** An address for one of an item's images. It is fetched, not linked, so that the request carries the token. */
function imageAddress(item, at) {
  const path = `items/${item}/images/${at}`;
  const address = images.get(path) ?? request(path).then(async (reply) => URL.createObjectURL(await reply.blob()));
  images.delete(path);
  images.set(path, address);
  address.catch(() => images.delete(path));
  if (images.size > KEPT_IMAGES) {
    const [[oldest, old]] = images;
    images.delete(oldest);
    old.then(URL.revokeObjectURL, () => {});
  }
  return address;
}

const numbers = (card) => [...Array(card.images).keys()];
export const preload = (card) => numbers(card).forEach((at) => imageAddress(card.item, at));

function picture(card, at) {
  const frame = h("div.picture");
  const load = () =>
    imageAddress(card.item, at).then(
      (src) => fill(frame, h("img", { src, alt: `Item ${card.id}` })),
      (error) => fill(frame, h("div", failure(error), button("", load, "Try again"))),
    );
  load();
  return frame;
}

/** The text with each match marked. */
function marked(text, pattern) {
  return pattern ? text.split(pattern).map((part, at) => (at % 2 ? h("mark", part) : part)) : text;
}

function passage({ text, more }, pattern, brief) {
  const whole = () => [marked(text, pattern), more ? h("span.hint", ` … and ${number(more)} more characters.`) : null];
  if (!brief || text.length <= EXCERPT) return h(text.length <= SHORT ? "p.text.short" : "p.text", whole());
  const start = Math.max(0, (pattern ? text.search(pattern) : 0) - EXCERPT / 3);
  const excerpt = `${start ? "… " : ""}${text.slice(start, start + EXCERPT)}… `.replace(/\s+/g, " ");
  const shown = h("p.text", marked(excerpt, pattern), button(".link", () => fill(shown, whole()), "Show all"));
  return shown;
}

/** brief: cut long texts down to the part that holds the first of the `words`, which are marked. */
export function cardContent(card, { brief = false, words = [] } = {}) {
  const escaped = words.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const pattern = words.length ? new RegExp(`(${escaped.join("|")})`, "i") : null;
  const texts = card.texts.filter(({ text }) => text);
  const pair = ({ name, text }) => h("div", h("dt", h("bdi", name)), h("dd", h("bdi", text ? marked(text, pattern) : "–")));
  return [
    numbers(card).map((at) => picture(card, at)),
    texts.map((part) => [card.texts.length > 1 && h("p.caption", h("bdi", part.name)), passage(part, pattern, brief)]),
    card.fields.length > 0 && h("dl.fields", card.fields.map(pair)),
  ];
}
