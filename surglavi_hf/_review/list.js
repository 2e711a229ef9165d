// The list on the left, of clips or of flags, and the filters above it.

import { $, badge, fill, make } from "./dom.js";
import { FLAG_STATES, LEVELS, flagKind, reasonName, spaced, stretch, tone } from "./words.js";

const form = $("filters");

export class List {
  items = [];
  #elements = new Map();
  #currentId = null;

  constructor(open) {
    this.open = open;
  }

  set(items) {
    this.items = [];
    this.#elements.clear();
    fill("list");
    $("scroller").scrollTop = 0;
    this.extend(items);
  }

  extend(items) {
    this.items = this.items.concat(items);
    for (const item of items) this.#elements.set(item.id, $("list").appendChild(this.#element(item)));
  }

  indexOf = (id) => this.items.findIndex((item) => item.id === id);

  // An item stays in its place even if a decision takes it out of the filter, so that the list does not jump.
  update(item) {
    if (!this.#elements.has(item.id)) return;
    const element = this.#element(item);
    this.items[this.indexOf(item.id)] = item;
    this.#elements.get(item.id).replaceWith(element);
    this.#elements.set(item.id, element);
  }

  select(id) {
    this.#elements.get(this.#currentId)?.setAttribute("aria-current", false);
    this.#currentId = id;
    this.#elements.get(id)?.setAttribute("aria-current", true);
    this.#elements.get(id)?.scrollIntoView({ block: "nearest" });
  }

  #element(item) {
    const element = item.place ? flagItem(item) : rowItem(item);
    element.onclick = () => this.open(item);
    element.setAttribute("aria-current", item.id === this.#currentId);
    return element;
  }
}

function entry(className, where, badges, text) {
  const head = make("div", { className: "line" }, make("span", { className: "where", title: where }, where), ...badges);
  return make("li", { className }, head, make("p", {}, ...text));
}

function rowItem(row) {
  const label = { accepted: "Accepted", rejected: "Rejected", out: "Left out" }[tone(row)];
  const badges = [
    row.flagged && badge("flag", "Flag"),
    row.changed && badge("flag", "Changed"),
    row.edited && badge("kept", "Edited"),
    label && badge(tone(row), label),
  ];
  const why = tone(row) === "out" && make("em", {}, `(${reasonName(row.reason)}) `);
  return entry(tone(row), [stretch(row), LEVELS[row.level], row.video].filter(Boolean).join(" · "), badges, [why, row.preview]);
}

function flagItem(flag) {
  const where = [flag.spans.length && stretch(flag.spans[0]), flag.video].filter(Boolean).join(" · ");
  return entry("", where, [badge(...FLAG_STATES[flag.state])], [flagKind(flag.kind), flag.text && `: ${flag.text}`]);
}

export function offerFilters(release) {
  const kinds = release.flag_kinds.map((kind) => [kind, flagKind(kind)]);
  const choices = {
    video: release.videos.map(([id, title]) => [id, title && title !== id ? `${id}: ${title}`.slice(0, 90) : id]),
    procedure_type: release.procedures.map((name) => [name, spaced(name).slice(0, 90)]),
    reason: release.reasons.map((reason) => [reason, reasonName(reason)]),
    split: release.splits.map((name) => [name, name]),
    level: release.levels.map((level) => [level, `${LEVELS[level]} (${level})`]),
    flag: kinds.length ? [["any", "Any privacy flag"], ["open", "An open privacy flag"], ...kinds] : [],
  };
  for (const [name, options] of Object.entries(choices)) {
    const select = form.elements[name];
    const chosen = select.value;
    select.replaceChildren(select.options[0], ...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
    select.hidden = !options.length;
  }
}

export function readFilters() {
  for (const field of form.elements) field.classList.toggle("set", Boolean(field.value));
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
}

export function setFilters(values) {
  for (const field of form.elements) field.value = values[field.name] ?? "";
}
