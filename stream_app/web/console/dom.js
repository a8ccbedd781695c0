// Strings only ever become text nodes, so chat and ids cannot become markup.

/** `h("a.link", {href}, ...children)`. Null and false children are left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag || "div"), properties);
  element.classList.add(...classes);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

// Controls, and the marks that would reorder the text around them.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export function printable(text) {
  const code = (sign) => sign.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(UNPRINTABLE, (sign) => `‹U+${code(sign)}›`);
}

/** What a player or a backend wrote, kept apart from its neighbours. */
export const foreign = (text) => h("bdi", {}, printable(text));

export const address = (view, query) => `#${view}?${new URLSearchParams(query)}`;

export const playerLink = (id) => h("a.player", { href: address("player", { id }) }, foreign(id));

export const count = (number) => number.toLocaleString("en");

export const percent = (share) => (share == null ? "–" : `${(share * 100).toFixed(1)}%`);

export const categoryName = (category) => category.replaceAll("_", " ");

export const weekName = (ago) => ["Last 7 days", "1 week earlier"][ago] ?? `${ago} weeks earlier`;

export function time(ms) {
  const date = new Date(ms);
  const today = date.toDateString() === new Date().toDateString();
  const style = today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" };
  const iso = date.toISOString();
  return h("time", { dateTime: iso, title: iso }, date.toLocaleString(undefined, style));
}

export const heading = (title, subtitle, ...controls) =>
  h(
    "header.heading",
    {},
    h("", {}, h("h1", {}, title), h("p", {}, subtitle)),
    h(".controls", {}, ...controls),
  );

export const panel = (title, ...children) => h("section.panel", {}, h("h2", {}, title), ...children);

export const empty = (...children) => h("p.empty", {}, ...children);

/** Ask for one value. Resolves to null if the dialog is dismissed. */
export function ask(title, explanation, field) {
  const input = h("input", { required: true, ...field });
  const submit = h("button.primary", { value: "given" }, "Continue");
  const form = h("form", { method: "dialog" }, h("h2", {}, title), h("p", {}, explanation));
  form.append(input, submit);
  const dialog = document.body.appendChild(h("dialog", {}, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "given" ? input.value.trim() : null);
    };
  });
}
