// The open term: what was heard, what is suggested, and the sentences that hold it.

import { $, badge, fill, make, marked } from "./dom.js";
import { load } from "./navigation.js";
import { act } from "./queue.js";
import { draw } from "./stage.js";
import { view } from "./view.js";
import { clock, counted, number, termState } from "./words.js";

export function showTerm(term) {
  const written = term.settled ?? term.suggestion;
  fill(
    "term",
    make("div", { className: "line spread" }, make("h3", {}, "A word that may be misheard"), badge(...termState(term))),
    make("p", { className: "found" }, term.id, written && written !== term.id && ` → ${written}`),
    make("p", { className: "notice" }, ...advice(term)),
  );
  const shown = term.places.length < term.total ? `The first ${number(term.places.length)} of ` : "";
  fill("places", make("h3", {}, shown + counted(term.total, "sentence")), ...term.places.map((place, index) => make(
    "p", { className: index === view.place ? "spoken" : "", onclick: () => act(() => showPlace(index)) },
    make("time", {}, clock(place.start)),
    make("span", {}, ...marked(place.text, term.marks), make("small", {}, ` ${place.video}`)),
  )));
  $("places").querySelector(".spoken")?.scrollIntoView({ block: "nearest" });
  fill("use-label", `Write “${term.suggestion}”`);
  $("use").hidden = !term.suggestion;
  $("unsettle").disabled = term.settled === null;
}

function advice({ id, settled, suggestion, is_changed }) {
  const strong = (text) => make("strong", {}, text);
  if (settled === id) return [strong("It is right as heard."), " No build changes it."];
  if (settled) return [strong(`It is written “${settled}”,`), " here and in later videos."];
  const question = is_changed ? `The build has changed it to “${suggestion}”. Is that right?` : "What was said?";
  return [strong(question), " Your answer holds for every sentence below, and for later videos."];
}

export async function showPlace(index) {
  if (!view.term?.places.length) return;
  const { seen } = view.term;
  await load(view.term, index % view.term.places.length);
  view.term.seen = seen; // an answer stays bound to what was first shown
  draw();
}
