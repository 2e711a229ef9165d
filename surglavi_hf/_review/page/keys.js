// Which keys and clicks are commands. Letters that were meant as text, and the second half of a double click, are not.

import { editOpenItem } from "./answers.js";
import { $ } from "./dom.js";
import { closeEditor, finishEditing, isEditing, takesKeys } from "./editor.js";
import { showTab } from "./navigation.js";
import { act, isIdle, isSeen, say } from "./queue.js";
import { undoSince } from "./saving.js";
import { view } from "./view.js";

const WORD_PAUSE = 1000; // ms between keys, after which they are no longer one word
const LETTER_PAUSE = 500; // ms after a command, within which more typing takes it back
const LONGEST_START = 4; // letters of a word that are all commands, as in "carrot"

let byMouse = false;
let isFieldComing = false; // letters typed before the field has opened are not commands
let [lastKey, typedUntil] = [0, 0];
let recent = []; // the letters and digits that were taken as commands, and may yet turn out to begin a word
let chosenIn = null; // the menu in which the keyboard has made a choice

export function startEditing() {
  if (isEditing()) return;
  if (isIdle()) return editOpenItem();
  openField(editOpenItem);
}

function openField(open) {
  isFieldComing = true;
  act(open).then(() => (isFieldComing = false));
}

function startSearch() {
  const focus = () => $("filters").elements.words.select();
  if (view.tab === "rows") focus();
  else openField(() => showTab("rows").then(focus));
}

function editorKey(event) {
  if (event.key === "Escape") return closeEditor();
  if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    return finishEditing(event.ctrlKey || event.metaKey);
  }
  $("draft").focus();
}

// A menu keeps the arrows, and the letters that spell a choice. Once one is made, letters are commands again.
function menuKeeps(event) {
  const isLetter = event.key.length === 1;
  if (isLetter && chosenIn === event.target && event.timeStamp > typedUntil) {
    event.target.blur();
    return false;
  }
  if (isLetter) typedUntil = event.timeStamp + WORD_PAUSE;
  if (event.key === "Escape" || (event.key === "Enter" && chosenIn === event.target)) {
    event.preventDefault();
    event.target.blur();
    typedUntil = 0;
  }
  return true;
}

function ignoreTyping(event) {
  const start = recent[0]?.time ?? Infinity;
  const isFirst = event.timeStamp >= typedUntil;
  [typedUntil, recent] = [event.timeStamp + WORD_PAUSE, []];
  event.preventDefault();
  if (!isFirst) return;
  act(async () => {
    const outcome = (await undoSince(start)) ? "what its first letters did is undone" : "it did nothing";
    say(`That looks like typing, so ${outcome}. E edits, and / searches.`);
  });
}

function commandKey(event) {
  // Digits go by the key's place, since some keyboards need Shift for them.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  if (event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey))) return;
  if (event.key === "/") return event.preventDefault(), startSearch();
  if (key === " " && event.target.matches("button, summary, a")) return;
  const bound = (button) => (button.dataset.key === key || button.dataset.key.split(" ").includes(key)) && button.offsetParent;
  const button = [...document.querySelectorAll("[data-key]")].find(bound);
  // A letter that means nothing shows that someone is typing a word, in the belief that a field is open.
  // So does an E straight after an answer, as in "retract": nobody has read the next text by then.
  recent = recent.at(-1)?.time > Date.now() - LETTER_PAUSE ? recent.slice(-LONGEST_START) : [];
  const isStray = button ? key === "e" && !isSeen() && /[arc]/.test(recent.at(-1)?.key ?? "") : /\p{L}/u.test(key);
  if (event.key.length === 1 && (event.timeStamp < typedUntil || isStray)) return ignoreTyping(event);
  if (!button) return;
  event.preventDefault();
  recent = /^[arc\d ]$/.test(key) ? [...recent, { key, time: Date.now() }] : [];
  // Not by a click, since a button may be disabled until the actions before this one are done.
  if (!event.repeat || (["previous", "next"].includes(button.id) && isIdle())) button.onclick();
}

document.addEventListener("keydown", (event) => {
  const { target } = event;
  [byMouse, lastKey] = [false, event.timeStamp];
  if (event.isComposing) return;
  if (isFieldComing) return event.preventDefault();
  if (event.repeat && event.key === "Enter") return event.preventDefault(); // held down, it would click again and again
  if (target.matches("select") && menuKeeps(event)) return;
  if (target.matches("input:not(#position)")) return event.key === "Escape" && target.blur();
  if (!takesKeys()) return commandKey(event);
  const isOnButton = target.matches("button") && ["Enter", " ", "Tab", "Shift"].includes(event.key);
  if (!isOnButton) editorKey(event);
});

// A choice with no key just before it was made in the open menu, and is final.
document.addEventListener("change", ({ target, timeStamp }) => {
  if (!target.matches("select")) return;
  if (byMouse || timeStamp - lastKey > 50) target.blur();
  else chosenIn = target;
});
document.addEventListener("focusin", () => (chosenIn = null));
document.addEventListener("pointerdown", () => ([byMouse, typedUntil, recent] = [true, 0, []]));

document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button:not(.repeats)")) return;
  event.preventDefault();
  event.stopPropagation();
  event.target.closest("button").blur();
}, { capture: true });

// After the mouse has been used on a control, the keys go back to the review and not to that control.
document.addEventListener("click", ({ target }) => {
  if (!byMouse || target.closest("input:not(#position), select")) return;
  target.closest("button, summary, #position")?.blur();
  if (takesKeys() && getSelection().isCollapsed) $("draft").focus({ preventScroll: true });
});
