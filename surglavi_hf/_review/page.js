// What is open, and what each button and key does.

import { get, post } from "./api.js";
import { $, fill } from "./dom.js";
import { clearFootage, showFootage } from "./footage.js";
import { List, offerFilters, readFilters, setFilters } from "./list.js";
import { showFlag, showLost, showProgress, showRow } from "./panels.js";
import { drawTimeline } from "./timeline.js";
import { LEVELS, counted, parseClock, reasonNames, spaced, stretch } from "./words.js";

const NUDGE = 500; // ms
const TYPING_PAUSE = 250; // ms
const TABS = ["rows", "sample", "flags", "lost"];

const list = new List((item) => act(() => open(item)));
let release, progress, tab, video, row, flag;
let queue = Promise.resolve();
let waiting = 0;
let failures = 0;

// Actions run one after another, so that quick keys reach the clips that they were meant for.
// Those that wait behind a failure are dropped: they were meant for a later clip, and would hide the message.
function act(action) {
  const failuresBefore = failures;
  document.body.setAttribute("aria-busy", ++waiting > 0);
  queue = queue
    .then(async () => {
      if (failures !== failuresBefore) return;
      $("error").hidden = true;
      await action();
    })
    .catch((error) => {
      failures++;
      Object.assign($("error"), { textContent: error.message, hidden: false });
    })
    .finally(() => document.body.setAttribute("aria-busy", --waiting > 0));
}

async function loadRelease() {
  release = await get("release");
  Object.assign(reasonNames, release.reason_names);
  document.title = `Review: ${release.name}`;
  fill("name", release.name);
  offerFilters(release);
  showProgress((progress = release.progress));
  video = null;
  clearFootage();
}

// A build, or a review in another window, may have changed the release while the reviewer was away.
async function catchUp() {
  if (JSON.stringify(await get("release")) === JSON.stringify({ ...release, progress })) return;
  await saveCaption();
  await loadRelease();
  await showTab(tab, (row ?? flag)?.id);
}

const query = () => (tab === "sample" ? { sample: true } : readFilters());

async function showTab(name, wanted) {
  await saveCaption();
  tab = name;
  for (const other of TABS) $(`tab-${other}`).setAttribute("aria-current", other === name);
  [$("filters").hidden, $("sample").hidden, $("lost").hidden] = [name !== "rows", name !== "sample", name !== "lost"];
  $("clear-filters").hidden = name !== "rows" || !Object.keys(readFilters()).length;
  let page = { rows: [], total: 0, more: false };
  if (name === "flags") {
    const flags = await get("flags");
    page = { rows: flags, total: flags.length, more: false };
    wanted ??= flags.find((flag) => flag.state === "open")?.id;
  } else if (name === "lost") {
    showLost(await get("lost"), (lost) => act(() => save("discard", { row: lost.id }).then(() => showTab("lost"))));
  } else {
    if (name === "sample") wanted ??= progress.sample.next;
    page = await get("rows", { ...query(), through: wanted ?? "" });
  }
  list.set(page.rows);
  $("more").hidden = !page.more;
  fill("total", name !== "lost" && counted(page.total, name === "flags" ? "flag" : "clip"));
  const first = name === "rows" && !wanted && !Object.keys(query()).length ? page.rows.find((row) => !row.reason) : null;
  await open(page.rows[list.indexOf(wanted)] ?? first ?? page.rows[0]);
}

async function loadMore() {
  if ($("more").hidden) return;
  const page = await get("rows", { ...query(), after: list.items.at(-1).id });
  list.extend(page.rows);
  $("more").hidden = !page.more;
}

async function open(item) {
  await saveCaption();
  const fresh = item && !item.place ? await get("row", { id: item.id }) : null;
  if (item && video?.id !== item.video) video = await get("video", { id: item.video });
  [row, flag] = [fresh, item?.place ? item : null];
  list.select(item?.id);
  document.querySelector("main").scrollTop = 0;
  history.replaceState(null, "", `#${new URLSearchParams({ tab, ...readFilters(), ...(item && { id: item.id }) })}`);
  draw();
}

async function goToRow(item) {
  if (tab !== "flags" && list.indexOf(item.id) >= 0) return open(item);
  setFilters({ video: item.video });
  return showTab("rows", item.id);
}

function draw() {
  const item = row ?? flag;
  $("stage").hidden = !item;
  $("empty").hidden = Boolean(item) || tab === "lost";
  $("row").hidden = $("row-actions").hidden = !row;
  $("flag").hidden = $("flag-actions").hidden = !flag;
  $("previous").disabled = list.indexOf(item?.id) <= 0;
  $("next").disabled = list.indexOf(item?.id) === list.items.length - 1 && $("more").hidden;
  if (!item) {
    fill("empty", whyEmpty());
    return clearFootage();
  }
  fill("title", video.title || video.id);
  const about = row ? [spaced(row.procedure), `${LEVELS[row.level] ?? "Clip"} ${stretch(row)}`, `${row.split} split`] : [];
  fill("about", [video.title && video.id, ...about].filter(Boolean).join(" · "));
  drawTimeline(video, item.id, (row) => act(() => goToRow(row)), (flag) => act(() => showTab("flags", flag.id)));
  if (row) showRow(row, video, (flag, ruling) => act(() => save("rule", { flag: flag.id, ruling })));
  else showFlag(flag, video);
  const span = row ? { start: row.start, end: row.end } : flag.spans[0] ?? { start: 0, end: video.duration };
  showFootage(video, { row, flag, span }, release.preview);
}

function whyEmpty() {
  if (tab === "rows") return "No clip matches the search and the filters.";
  if (tab === "sample") return "There is no sample yet. Choose its size on the left, and draw it.";
  if (release.screened) return "The privacy screen raised no flags. It is an aid to review, and it misses things.";
  return `The privacy screen has not run on this release.${release.origin === "videos" ? " Build it with --screen." : ""}`;
}

async function save(path, body) {
  fill("saved", "Saving…");
  const result = await post(path, body).finally(() => fill("saved"));
  fill("saved", "Saved. The next build applies it.");
  if (result.progress.build !== progress.build) await loadRelease();
  showProgress((progress = result.progress));
  const item = result.row ?? result.flag;
  if (item) list.update(item);
  if (result.row && result.row.id === row?.id) row = result.row;
  if (result.flag && result.flag.id === flag?.id) flag = result.flag;
  if (result.row && video) video.rows = video.rows.map((own) => (own.id === item.id ? item : own));
  else if (row ?? flag) video = await get("video", { id: (row ?? flag).video });
  if (result.flag && row) video.rows.forEach((own) => list.update(own));
  draw();
  return result;
}

const decide = (change) => save("decide", { row: row.id, seen: row.seen, ...change });

async function move(step) {
  const index = list.indexOf((row ?? flag)?.id) + step;
  if (index >= list.items.length - 1) await loadMore();
  if (list.items[index]) await open(list.items[index]);
}

async function judge(verdict) {
  if (!row) return;
  await saveCaption();
  await decide({ verdict });
  await move(1);
}

async function settle(ruling) {
  if (!flag) return;
  await save("rule", { flag: flag.id, ruling });
  if (ruling) await move(1);
}

const setTime = (edge, time) => decide({ span: { start: row.start, end: row.end, [edge]: time } });

function nudge(edge, step) {
  return row && setTime(edge, Math.min(Math.max(0, row[edge] + step), video.duration ?? Infinity));
}

function setEditing(editing) {
  [$("editor").hidden, $("caption").hidden, $("edit").hidden] = [!editing, editing, editing];
  $("draft").value = editing ? row.text : "";
  if (editing) $("draft").focus();
  else $("draft").blur();
}

// Leaving a clip saves the caption that is being written, so that no typing is lost.
async function saveCaption() {
  if ($("editor").hidden) return;
  try {
    if ($("draft").value !== row.text) await decide({ caption: $("draft").value });
  } catch (error) {
    $("draft").focus();
    throw error;
  }
  setEditing(false);
}

async function undo() {
  await saveCaption();
  const result = await save("undo");
  fill("saved", "Undone.");
  if (result.row) await goToRow(result.row);
  else if (result.flag && !(row && row.video === result.flag.video)) await showTab("flags", result.flag.id);
  else if (!result.flag) await showTab(tab);
}

const actions = {
  previous: () => move(-1),
  next: () => move(1),
  more: loadMore,
  undo,
  accept: () => judge("accepted"),
  reject: () => judge("rejected"),
  reset: () => row && decide({ verdict: null, caption: null, span: null }),
  edit: () => row && setEditing(true),
  save: saveCaption,
  cancel: () => setEditing(false),
  clear: () => settle("cleared"),
  confirm: () => settle("confirmed"),
  reopen: () => settle(null),
  "start-earlier": () => nudge("start", -NUDGE),
  "start-later": () => nudge("start", NUDGE),
  "end-earlier": () => nudge("end", -NUDGE),
  "end-later": () => nudge("end", NUDGE),
  ...Object.fromEntries(TABS.map((name) => [`tab-${name}`, () => showTab(name)])),
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = () => act(action);

for (const edge of ["start", "end"]) {
  $(edge).onchange = ({ target }) => {
    const typed = target.value;
    target.blur();
    act(() => (draw(), setTime(edge, parseClock(typed))));
  };
}

let typing;
$("filters").oninput = ({ target }) => {
  const chosen = target.matches("select");
  clearTimeout(typing);
  typing = setTimeout(() => act(() => showTab("rows")), chosen ? 0 : TYPING_PAUSE);
};
// Cleared at the click: in its turn, it would also clear a filter that was set since.
$("clear-filters").onclick = () => (setFilters({}), act(() => showTab("rows")));
$("filters").onsubmit = (event) => (event.preventDefault(), document.activeElement.blur());
$("sample").onsubmit = (event) => {
  event.preventDefault();
  const anew = event.submitter === $("draw-anew");
  if (anew && !confirm("Set this sample aside and draw a new one? Your decisions on its clips stay.")) return;
  document.activeElement.blur();
  act(() => save("draw", { size: $("sample-size").valueAsNumber, anew }).then(() => showTab("sample")));
};
$("error").onclick = () => ($("error").hidden = true);
new IntersectionObserver(([more]) => more.isIntersecting && act(loadMore)).observe($("more"));

// After the mouse has been used on a control, the keys go back to the review and not to that control.
let byMouse = false;
let editComing = false; // letters typed before the editor has opened are not decisions
document.addEventListener("pointerdown", () => (byMouse = true));
document.addEventListener("click", ({ target }) => byMouse && target.closest("button, #position")?.blur());
$("filters").onchange = ({ target }) => byMouse && target.matches("select") && target.blur();

document.addEventListener("keydown", (event) => {
  const { target } = event;
  byMouse = false;
  if (event.isComposing || editComing) return;
  if (target === $("draft")) {
    const button = { Enter: !event.shiftKey && "save", Escape: "cancel" }[event.key];
    if (button) target.blur(); // the next key is a decision, even if it comes before the save is done
    return button && press($(button), event);
  }
  if (target.matches("input:not(#position), select")) return event.key === "Escape" && target.blur();
  // Digits go by the key's place, since some keyboards need Shift for them.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  if (event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey))) return;
  if (event.key === "/") return event.preventDefault(), $("filters").elements.words.focus();
  if (key === " " && target.matches("button, a")) return;
  const bound = (button) => (button.dataset.key === key || button.dataset.key.split(" ").includes(key)) && button.offsetParent;
  const button = [...document.querySelectorAll("[data-key]")].find(bound);
  // A key that is held down must not judge clip after clip unseen.
  const repeats = ["previous", "next"].includes(button?.id) && !waiting;
  if (button && event.repeat && !repeats) event.preventDefault();
  else if (button) press(button, event);
});

// Not by a click, since a button may be disabled until the actions before this one are done.
function press(button, event) {
  event.preventDefault();
  button.onclick();
  editComing = button === $("edit");
  queue.then(() => button === $("edit") && (editComing = false));
}

window.addEventListener("focus", () => tab && act(catchUp));
window.addEventListener("beforeunload", (event) => !$("editor").hidden && $("draft").value !== row.text && event.preventDefault());

act(async () => {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  await loadRelease();
  setFilters({ ...readFilters(), ...place }); // a search may have been typed while the page loaded
  await showTab(TABS.includes(place.tab) ? place.tab : "rows", place.id);
});
