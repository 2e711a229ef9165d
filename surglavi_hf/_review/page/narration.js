// The sentences that are spoken during the open clip or flag.

import { editSentence } from "./answers.js";
import { $, button, fill, make, marked } from "./dom.js";
import { seek } from "./player.js";
import { act } from "./queue.js";
import { view } from "./view.js";
import { clock, overlaps, reasonName } from "./words.js";

let lines = [];

export function showNarration(spans) {
  const heard = (view.video?.sentences ?? []).filter((sentence) => spans.some((span) => overlaps(sentence, span)));
  lines = heard.map((sentence) => [sentence, line(sentence)]);
  const whole = view.row?.narration && make("p", {}, make("span", {}, ...marked(view.row.narration, view.marks)));
  fill("narration", ...(lines.length ? lines.map(([, element]) => element) : [whole]));
  $("narration-title").hidden = !$("narration").firstChild;
}

function line(sentence) {
  const { start, text, reason } = sentence;
  const note = reason && make("em", {}, ` (filtered out: ${reasonName(reason)})`);
  return make(
    "p", { className: reason ? "removed" : "", onclick: () => seek(start) },
    make("time", {}, clock(start)),
    make("span", {}, ...marked(text, view.marks), note),
    button("Edit", () => act(() => editSentence(sentence)), "link"),
  );
}

export function markSpoken(time) {
  for (const [{ start, end }, element] of lines) element.classList.toggle("spoken", start <= time && time < end);
}
