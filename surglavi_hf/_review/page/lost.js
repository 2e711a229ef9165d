// The decisions that have lost their clip.

import { get } from "./api.js";
import { badge, button, fill, make } from "./dom.js";
import { answer, nowShowing } from "./queue.js";
import { save } from "./saving.js";
import { stretch } from "./words.js";

export async function showLost() {
  const discard = ({ id, seen }) => answer(() => save("discard", { row: id, seen }, "discarding a decision"));
  fill(
    "lost",
    make("h2", {}, "Decisions without a clip"),
    make("p", {}, "The clips that these were made on are not in the release any more. They stay saved, and apply again if the clips come back."),
    ...(await get("lost")).map((lost) => make(
      "article", {},
      make("div", { className: "line spread" }, make("strong", {}, lost.id), button("Discard", () => discard(lost))),
      make("p", { className: "quiet" }, lost.text),
      lost.verdict && badge(lost.verdict, lost.verdict === "accepted" ? "Accepted" : "Rejected"),
      lost.caption && make("p", {}, `Your caption: ${lost.caption}`),
      lost.span && make("p", {}, `Your times: ${stretch(lost.span)}`),
    )),
  );
  nowShowing();
}
