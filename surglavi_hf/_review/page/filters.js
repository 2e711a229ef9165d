// The search and the menus above the list.

import { $ } from "./dom.js";
import { LEVELS, flagKind, reasonName, spaced } from "./words.js";

const form = $("filters");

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
  for (const [name, options] of Object.entries(choices)) offer(form.elements[name], options);
  offer($("replace").elements.video, choices.video);
}

function offer(select, options) {
  const chosen = select.value;
  select.replaceChildren(select.options[0], ...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
  select.hidden = !options.length;
}

export function readFilters() {
  for (const field of form.elements) field.classList.toggle("set", Boolean(field.value));
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
}

export function setFilters(values) {
  for (const field of form.elements) field.value = values[field.name] ?? "";
}
