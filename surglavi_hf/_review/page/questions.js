// The questions of the `qa` config that are asked about the open clip's footage.

import { $, fill, make } from "./dom.js";
import { seek } from "./player.js";
import { view } from "./view.js";
import { clock, counted, overlaps } from "./words.js";

export function showQuestions() {
  const asked = view.row ? view.video.questions.filter((question) => overlaps(question, view.row)) : [];
  $("questions").hidden = !asked.length;
  fill("questions-title", `${counted(asked.length, "question")} on this footage. Rejecting the clip removes its questions too.`);
  fill("questions-list", ...asked.sort((a, b) => a.start - b.start).map(({ start, text, answer }) => make(
    "p", { onclick: () => seek(start) },
    make("time", {}, clock(start)), make("span", {}, text, " ", make("strong", {}, answer)),
  )));
}
