// A clip's start and end, nudged or typed.

import { decide } from "./answers.js";
import { $ } from "./dom.js";
import { answer } from "./queue.js";
import { view } from "./view.js";
import { clock, parseClock, stretch } from "./words.js";

const NUDGE = 500; // ms
const SURPRISE = 10_000; // ms by which a typed time may move an end without a question

export const isTypingTime = () => document.activeElement.matches("#start, #end");

export function showTimes() {
  for (const edge of ["start", "end"]) $(edge).value = clock(view.row[edge], true);
}

const spanWith = (edge, time) => ({ start: view.row.start, end: view.row.end, [edge]: time });

function nudge(edge, step) {
  const time = Math.min(Math.max(0, view.row[edge] + step), view.video.duration ?? Infinity);
  return decide({ span: spanWith(edge, time) }, "your change of time");
}

function setTyped(edge, typed) {
  const span = spanWith(edge, parseClock(typed));
  const seconds = Math.round((span.end - span.start) / 1000);
  const isFar = seconds > 0 && Math.abs(span[edge] - view.row[edge]) > SURPRISE;
  if (isFar && !confirm(`Make this clip ${stretch(span)}, which is ${seconds} seconds long?`)) return;
  return decide({ span }, "your change of time");
}

for (const edge of ["start", "end"]) {
  $(`${edge}-earlier`).onclick = () => answer(() => nudge(edge, -NUDGE));
  $(`${edge}-later`).onclick = () => answer(() => nudge(edge, NUDGE));
  $(edge).onblur = ({ target }) => {
    const typed = target.value;
    // Going to another window is not a way of saying yes.
    if (!view.row || document.activeElement === target || typed === clock(view.row[edge], true)) return;
    showTimes();
    answer(() => setTyped(edge, typed));
  };
  $(edge).onkeydown = ({ key, target }) => {
    if (key === "Escape") showTimes();
    if (key === "Enter") target.blur();
  };
}
