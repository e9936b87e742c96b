// Building the page. Strings become text nodes and are never parsed, so users' text stays text.

/** An element: `h("p.note", {title: "..."}, "text", child)`. Children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else if (name === "style") Object.entries(value).forEach((entry) => element.style.setProperty(...entry));
    else element[name] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  const content = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child !== null && child !== undefined && child !== false) content.append(child);
  element.replaceChildren(content);
  return element;
}

export const byId = (id) => document.getElementById(id);
export const number = (value) => value.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const key = (name) => h("kbd", { "aria-hidden": true }, name);
export const field = (name, control) => h("label.field", h("span", name), control);
export const button = (selector, onclick, ...children) => h(`button${selector}`, { type: "button", onclick }, children);
export const waiting = (text) => h("p.waiting", text);
export const failure = (error) => h("p.error", { role: "alert" }, error.message);

let noticeTimer;
/** A line at the foot of the window that goes away by itself. */
export function notify(text, seconds = 8) {
  clearTimeout(noticeTimer);
  fill(byId("notice"), h("p", text));
  noticeTimer = setTimeout(() => fill(byId("notice")), 1000 * seconds);
}

/** A modal dialog that is gone once closed. */
export function dialog(title, ...children) {
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h("h2", title), children);
  box.onmousedown = ({ target, offsetX: x, offsetY: y }) => {
    if (target === box && (x < 0 || y < 0 || x > box.offsetWidth || y > box.offsetHeight)) box.close();
  };
  document.body.append(box);
  box.showModal();
  return box;
}

/** A dialog with a form. It stays open, with the reason, if `submit` fails. */
export function formDialog(title, action, fields, submit) {
  const problem = h("div");
  const go = h("button.primary", action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (go.ariaDisabled) return;
    go.ariaDisabled = "true";
    fill(problem, waiting("Working…"));
    try {
      await submit();
      box.close();
    } catch (error) {
      fill(problem, failure(error));
    }
    go.ariaDisabled = null;
  };
  const buttons = h("div.buttons", button("", () => box.close(), "Cancel"), go);
  const box = dialog(title, h("form", { onsubmit }, fields, problem, buttons));
  return box;
}

/** Fill `place` with what `load` gives, showing that it is on its way or why it failed. */
export async function loadInto(place, load) {
  fill(place, waiting("Loading…"));
  try {
    fill(place, await load());
  } catch (error) {
    fill(place, failure(error), button("", () => loadInto(place, load), "Try again"));
  }
}
