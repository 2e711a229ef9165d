// The words about the open privacy flag.

import { $, badge, fill, make } from "./dom.js";
import { FLAG_PLACES, FLAG_STATES, flagKind, stretch } from "./words.js";

const QUESTIONS = {
  open: "Could this identify a patient or a member of staff?",
  cleared: "You cleared this as harmless, so it stays in.",
  confirmed: "You confirmed this, so every build removes it.",
  removed: "The build's settings remove this. Clear it if it is harmless.",
};

export const flagTitle = (flag) => `${flagKind(flag.kind)} ${FLAG_PLACES[flag.place]}`.trim();

export const isRemovable = (flag) => flag.place === "picture" || Boolean(flag.text);

export function consequence(flag, video) {
  if (!isRemovable(flag)) return "Read all of it yourself, edit out anything that could identify someone, and then clear it.";
  if (flag.place === "picture") {
    return `If you confirm it, ${flag.masks ? "that region is blacked out in the whole video" : "the clips that show it are left out"}.`;
  }
  const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const renames = letters(video.id).includes(letters(flag.text));
  return `If you confirm it, it is replaced wherever it is written, in every video.${renames ? " The video gets a new name." : ""}`;
}

export function showFlag(flag, video) {
  const isHidden = flag.box && ["confirmed", "removed"].includes(flag.state);
  fill(
    "flag",
    make("div", { className: "line spread" }, make("h3", {}, flagTitle(flag)), badge(...FLAG_STATES[flag.state])),
    flag.text && make("p", { className: "found" }, flag.text),
    make("p", { className: "notice" }, make("strong", {}, QUESTIONS[flag.state]), flag.state === "open" && ` ${consequence(flag, video)}`),
    isHidden && make("p", { className: "quiet" }, "Only here is the region shown uncovered, so that you can check your answer."),
    flag.spans.length && make("p", { className: "quiet" }, `At ${flag.spans.map(stretch).join(", ")}`),
  );
  $("confirm").hidden = !isRemovable(flag);
  $("reopen").disabled = !["cleared", "confirmed"].includes(flag.state);
}
