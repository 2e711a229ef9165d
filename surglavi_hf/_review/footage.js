// What there is to see and hear of a clip or a flag: the player, the frames and the narration.

import { get } from "./api.js";
import { $, fill, make, percent } from "./dom.js";
import { playSource, playStored, seek, stop } from "./player.js";
import { clock, overlaps, reasonName } from "./words.js";

const SETTLE = 120; // ms to wait before decoding, since the reviewer may be only passing through
let loading = new AbortController();
let shown = "";

export function clearFootage() {
  loading.abort();
  stop();
  shown = "";
}

// `subject` has a `row` or a `flag`, and the `span` to play, if any.
export function showFootage(video, subject, format) {
  const key = JSON.stringify([subject.row?.id, subject.flag?.id, subject.span]);
  if (key === shown) return;
  clearFootage();
  [shown, loading] = [key, new AbortController()];
  const { signal } = loading;
  const end = Math.min(subject.span?.end, video.duration ?? Infinity);
  const span = subject.span && { start: Math.max(0, subject.span.start), end };
  const playable = span?.end > span?.start && (video.found || (video.has_clips && subject.row));
  const onTime = showNarration(video, subject);
  const failed = (error) => signal.aborted || explain(error.message);

  if (playable) [$("player").hidden, $("no-video").hidden] = [false, true];
  else if (video.found) explain("There is nothing to play: this clip has no length.");
  else explain(...missing(video, span));
  $("columns").classList.toggle("text-only", !video.found && !video.has_clips && !video.has_frames);
  fill("frames");
  fill("frames-title");
  setTimeout(() => {
    if (signal.aborted) return;
    showFrames(subject, signal).catch(failed);
    if (playable && video.found) playSource(video.id, span, format, signal, onTime, failed).catch(failed);
    else if (playable) playStored(subject.row.id, span, signal, onTime).catch(failed);
  }, SETTLE);
}

function explain(...message) {
  [$("player").hidden, $("no-video").hidden] = [true, false];
  $("frames").classList.add("large");
  fill("no-video", ...message);
}

function missing(video, span) {
  const query = new URLSearchParams({ v: video.youtube_id, t: Math.floor((span?.start ?? 0) / 1000) });
  const link = { href: `https://www.youtube.com/watch?${query}`, target: "_blank", rel: "noreferrer" };
  return [
    "This video was not found on this computer. To play it here, start the review with --videos and its folder.",
    ...(video.youtube_id ? [" ", make("a", link, `Watch on YouTube from ${clock(span?.start ?? 0)}`)] : []),
  ];
}

async function showFrames({ row, flag }, signal) {
  const { frames, stored } = await (row ? get("frames", { row: row.id }, signal) : get("flag-frames", { flag: flag.id }, signal));
  $("frames").classList.toggle("large", $("player").hidden || flag?.place === "picture");
  fill("frames-title", frames.length && (stored ? "Frames in the dataset" : "Frames from the video"));
  fill("frames", ...frames.map(({ time, url }) => {
    const picture = make("div", {}, make("img", { src: url, alt: "A frame" }), flag?.box && outline(flag.box));
    return make("figure", { onclick: () => seek(time) }, picture, time !== null && make("figcaption", {}, clock(time, true)));
  }));
}

function outline([left, top, right, bottom]) {
  const box = make("span", { className: "box" });
  box.style.inset = [top, 1 - right, 1 - bottom, left].map(percent).join(" ");
  return box;
}

// Returns a function that marks the sentence being spoken.
function showNarration(video, { row, flag, span }) {
  const spans = flag ? flag.spans : [span];
  const heard = video.sentences.filter((sentence) => spans.some((span) => overlaps(sentence, span)));
  const lines = heard.map(({ start, text, reason }) => {
    const note = reason && make("em", {}, ` (filtered out: ${reasonName(reason)})`);
    const properties = { className: reason ? "removed" : "", onclick: () => seek(start) };
    return make("p", properties, make("time", {}, clock(start)), make("span", {}, text, note));
  });
  fill("narration", ...(lines.length ? lines : [row?.narration && make("p", {}, row.narration)]));
  $("narration-title").hidden = !$("narration").firstChild;
  return (time) => heard.forEach(({ start, end }, i) => lines[i].classList.toggle("spoken", start <= time && time < end));
}
