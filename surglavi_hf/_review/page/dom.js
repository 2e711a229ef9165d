// Making elements. Text only ever becomes a text node, so a caption cannot become markup.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function fill(id, ...children) {
  $(id).replaceChildren(...children.filter(Boolean));
}

export const badge = (tone, text) => make("span", { className: `badge ${tone}` }, text);

export const percent = (share) => `${100 * share}%`;

export const button = (text, onclick, className = "") => make("button", { type: "button", onclick, className }, text);

// The text, with what matches any of the patterns marked.
export function marked(text, patterns) {
  if (!text || !patterns.length) return [text];
  const pieces = text.split(new RegExp(`(${patterns.join("|")})`, "iu"));
  return pieces.map((piece, index) => (index % 2 ? make("mark", {}, piece) : piece));
}
