// Actions run one after another, and an answer counts only for what was on screen when it was given.

import { $, fill } from "./dom.js";

const GLANCE = 300; // ms in which nobody can have taken in what has just appeared
const TYPING_PAUSE = 250; // ms

let queue = Promise.resolve();
let [waiting, failures] = [0, 0];
let showing = { seen: true }; // a new object for each thing that is shown
let delayed = null;
let givenAt = 0; // when the answer that is being saved was given

export const isIdle = () => !waiting;
const showBusy = () => document.body.setAttribute("aria-busy", Boolean(waiting || delayed || !showing.seen));
export const isSeen = () => isIdle() && showing.seen;
export const timeOfAnswer = () => givenAt;
export const say = (text) => fill("saved", text);
export const showError = (text) => Object.assign($("error"), { textContent: text, hidden: !text });

// Those that wait behind a failure are dropped, since they would hide its message.
export function act(action) {
  flush();
  const failuresBefore = failures;
  waiting++;
  showBusy();
  queue = queue
    .then(async () => {
      if (failures !== failuresBefore) return;
      showError("");
      await action();
    })
    .catch((error) => {
      failures++;
      showError(error.message);
    })
    .finally(() => {
      waiting--;
      showBusy();
    });
  return queue;
}

export function answer(action) {
  const [meant, seen, time] = [showing, showing.seen, Date.now()];
  return act(async () => {
    if (!seen || showing !== meant) return say("Too soon: that came before this was on screen, and did nothing.");
    givenAt = time;
    await Promise.resolve().then(action).finally(() => (givenAt = 0));
  });
}

// Something new is on screen, or will be when `ready` resolves.
export function nowShowing(ready) {
  const own = (showing = { seen: false });
  showBusy();
  Promise.resolve(ready).then(() => setTimeout(() => {
    own.seen = true;
    showBusy();
  }, GLANCE));
}

// For what is typed. It runs after a pause, or before any other action.
export function actSoon(action) {
  clearTimeout(delayed?.timer);
  delayed = { action, timer: setTimeout(flush, TYPING_PAUSE) };
  showBusy();
}

export function flush() {
  if (!delayed) return;
  const { action, timer } = delayed;
  delayed = null;
  clearTimeout(timer);
  act(action);
}
