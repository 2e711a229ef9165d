// The words about the open clip or flag, the sample and the decisions that have lost their clip.

import { $, badge, fill, make } from "./dom.js";
import { FLAG_PLACES, FLAG_STATES, clock, counted, flagKind, number, overlaps, reasonName, stretch, tone } from "./words.js";

export function showRow(row, video, rule) {
  const isOnRow = (flag) => flag.place === "details" || flag.spans.some((span) => overlaps(span, row));
  const flags = video.flags.filter((flag) => flag.state === "open" && isOnRow(flag));
  const warns = flags.length > 0 && !row.reason;
  const [headline, detail] = warns ? ["This clip has a privacy flag.", "Confirm or clear it under the caption."] : status(row);
  $("status").className = warns ? "notice" : tone(row);
  fill("status", make("strong", {}, headline), " ", detail);
  fill("caption", row.text || make("em", { className: "quiet" }, "There is no caption. Write one to restore this clip."));
  const moved = row.start !== row.built.start || row.end !== row.built.end;
  fill("original", [
    row.text !== row.built.text && `Before your edit: ${row.built.text || "no text"}`,
    moved && `Times before your edit: ${clock(row.built.start, true)} to ${clock(row.built.end, true)}`,
  ].filter(Boolean).join("\n"));
  for (const edge of ["start", "end"]) $(edge).value = clock(row[edge], true);
  fill("accept-label", row.reason ? "Restore" : "Accept");
  $("accept").className = row.reason ? "main" : "yes";
  $("reset").disabled = !row.verdict && !row.edited;
  fill("row-flags", ...flags.map((flag) => make(
    "div", { className: "notice" },
    make("strong", {}, "Privacy flag. "), `${flagTitle(flag)}${flag.text ? `: “${flag.text}”` : ""}. ${consequence(flag, video)}`,
    make("div", { className: "line" },
      make("button", { onclick: () => rule(flag, "confirmed") }, "Confirm: remove it"),
      make("button", { onclick: () => rule(flag, "cleared") }, "Clear: it is harmless")),
  )));
}

function status(row) {
  const byFilter = row.built.reason && reasonName(row.built.reason);
  if (row.changed) return ["Please look again.", `The text has changed since this clip was ${row.verdict ?? "edited"}.`];
  if (row.verdict === "rejected") return ["Rejected.", "It stays out of the dataset."];
  if (row.reason === "privacy") return [`Left out: ${byFilter}.`, "Only clearing its privacy flag brings it back."];
  if (row.reason && row.verdict) return ["Accepted, but still left out:", `${byFilter}.`];
  if (row.reason) return [`Left out: ${byFilter}.`, "Restore it if that is wrong."];
  if (row.verdict) return byFilter ? ["Restored.", `It had been left out: ${byFilter}.`] : ["Accepted.", "It is in the dataset."];
  if (row.edited) return ["Edited.", "Accept it when it is right."];
  return ["Not reviewed yet.", "Does the caption describe what the clip shows?"];
}

const flagTitle = (flag) => `${flagKind(flag.kind)} ${FLAG_PLACES[flag.place]}`.trim();

function consequence(flag, video) {
  if (flag.place === "picture") {
    return `If you confirm it, ${flag.masks ? "that region is blacked out in the whole video" : "the clips that show it are left out"}.`;
  }
  const letters = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const renames = letters(video.id).includes(letters(flag.text));
  const warning = " The video gets a new name and its clips count as new ones, so settle this and build again before you review them.";
  return `If you confirm it, it is replaced wherever it is written.${renames ? warning : ""}`;
}

export function showFlag(flag, video) {
  const question = {
    open: "Could this identify a patient or a member of staff?",
    cleared: "You cleared this as harmless, so it stays in.",
    confirmed: "You confirmed this, so builds with --screen remove it.",
    removed: "The build's settings remove this. Clear it if it is harmless.",
  }[flag.state];
  fill(
    "flag",
    make("div", { className: "line spread" }, make("h3", {}, flagTitle(flag)), badge(...FLAG_STATES[flag.state])),
    flag.text && make("p", { className: "found" }, flag.text),
    make("p", { className: "notice" }, make("strong", {}, question), flag.state === "open" && ` ${consequence(flag, video)}`),
    flag.spans.length && make("p", { className: "quiet" }, `At ${flag.spans.map(stretch).join(", ")}`),
  );
  $("reopen").disabled = !["cleared", "confirmed"].includes(flag.state);
}

export function showProgress(progress) {
  const { kept, rows, accepted, rejected, edited } = progress;
  fill("tally", `${number(kept)} of ${counted(rows, "clip")} in the dataset.`, make("br"),
    `${number(accepted)} accepted, ${number(rejected)} rejected, ${number(edited)} edited.`);
  for (const [id, count] of [["open-flags", progress.open_flags], ["lost-count", progress.lost]]) {
    Object.assign($(id), { textContent: number(count), hidden: !count });
  }
  $("tab-lost").hidden = !progress.lost;
  $("undo").disabled = !progress.can_undo;
  showSample(progress.sample);
}

function showSample({ size, judged, accepted, interval, outdated }) {
  const share = (value) => `${(100 * value).toFixed(1)}%`;
  const result = interval && `${share(accepted / judged)} accepted without an edit (95% interval ${interval.map(share).join(" to ")}).`;
  fill("sample-result", result || "How good is this dataset?");
  Object.assign($("sample-progress"), { hidden: !size, max: size || 1, value: judged ?? 0 });
  let help = "Draw some of its clips at random, and accept or reject each. The share that you accept goes on the dataset card.";
  if (outdated) help = "Clips have come or gone since the last sample was drawn, so it no longer counts. Draw a new one.";
  if (size) help = `${number(judged)} of ${number(size)} reviewed. ${judged < size
    ? "Go in order: the result counts up to the first clip that you skip." : "The next build puts this on the dataset card."}`;
  fill("sample-help", help);
  fill("draw", size ? "Draw more" : "Draw a sample");
  $("draw").className = size ? "" : "main";
  $("draw-anew").hidden = !size;
}

export function showLost(decisions, discard) {
  fill(
    "lost",
    make("h2", {}, "Decisions without a clip"),
    make("p", {}, "The clips that these were made on are not in the release any more. They stay saved, and apply again if the clips come back."),
    ...decisions.map((lost) => make(
      "article", {},
      make("div", { className: "line spread" }, make("strong", {}, lost.id), make("button", { onclick: () => discard(lost) }, "Discard")),
      make("p", { className: "quiet" }, lost.text),
      lost.verdict && badge(lost.verdict, lost.verdict === "accepted" ? "Accepted" : "Rejected"),
      lost.caption && make("p", {}, `Your caption: ${lost.caption}`),
      lost.span && make("p", {}, `Your times: ${stretch(lost.span)}`),
    )),
  );
}
