// One video from start to end: a track for its windows or for each level, and one for its open flags.

import { $, fill, make, percent } from "./dom.js";
import { LEVELS, clock, flagKind, reasonName, stretch, tone } from "./words.js";

const LANE = 15; // pixels
const MOST_LANES = 4;
const NARROWEST = 8; // pixels for each clip of a track, below which the timeline scrolls
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400].map((seconds) => 1000 * seconds);

export function drawTimeline(video, currentId, openRow, openFlag) {
  const flags = video.flags.filter((flag) => flag.state === "open" && flag.spans.length);
  const duration = video.rows.reduce((latest, row) => Math.max(latest, row.end), video.duration ?? 0);
  $("overview").hidden = !duration;
  $("legend-flag").hidden = !flags.length;
  if (!duration) return;

  const rowBar = (row) => ({
    ...row,
    tone: tone(row),
    title: `${stretch(row)}${row.reason ? `, left out: ${reasonName(row.reason)}` : ""}\n${row.preview}`,
    open: () => openRow(row),
  });
  const flagBars = (flag) => flag.spans.map((span) => (
    { ...span, id: flag.id, tone: "flag", title: `${stretch(span)} ${flagKind(flag.kind)}`, open: () => openFlag(flag) }
  ));
  const tracks = [...Object.entries(LEVELS), [null, "Clips"]]
    .map(([level, name]) => [name, video.rows.filter((row) => row.level === level).map(rowBar)])
    .concat([["Flags", flags.flatMap(flagBars)]])
    .filter(([, bars]) => bars.length);

  const least = NARROWEST * Math.max(0, ...tracks.map(([, bars]) => bars.length));
  const body = make("div", {}, ...tracks.map(([name, bars]) => track(name, lanes(bars, duration, currentId))));
  body.append(track("", ruler(duration, Math.max(least, $("timeline").clientWidth))));
  body.style.minWidth = `${least}px`;
  fill("timeline", body);
  const [box, current] = [$("timeline"), body.querySelector('[aria-current="true"]')];
  if (current) box.scrollLeft = current.offsetLeft - box.clientWidth / 2;
}

const track = (name, content) => make("div", { className: "track" }, make("span", {}, name), content);

function lanes(bars, duration, currentId) {
  const [element, ends] = [make("div", { className: "lanes" }), []];
  for (const bar of bars.toSorted((a, b) => a.start - b.start)) {
    let lane = ends.findIndex((end) => end <= bar.start);
    if (lane < 0) lane = ends.length < MOST_LANES ? ends.length : ends.indexOf(Math.min(...ends));
    ends[lane] = bar.end;
    const button = make("button", { className: bar.tone, title: bar.title, tabIndex: -1, onclick: bar.open });
    button.setAttribute("aria-current", bar.id === currentId);
    const start = Math.max(0, bar.start);
    const width = Math.max(0, Math.min(bar.end, duration) - start);
    Object.assign(button.style, { left: percent(start / duration), width: percent(width / duration), top: `${lane * LANE}px` });
    element.append(button);
  }
  element.style.height = `${ends.length * LANE - 2}px`;
  return element;
}

function ruler(duration, width) {
  const element = make("div", { className: "lanes" });
  const step = TICKS.find((step) => (step / duration) * width > 80) ?? duration;
  for (let time = 0; time < duration - step / 2; time += step) {
    element.appendChild(make("time", {}, clock(time))).style.left = percent(time / duration);
  }
  element.style.height = "16px";
  return element;
}
