// Answers on their way to the server. Each is in localStorage from the moment it is given until it is committed, so
// it outlives a reload, a closed tab and a lost connection. A post has one entry, and sending it twice changes nothing.

import { call, campaignPath, notice } from "./api.js";

const prefix = `sterling outbox ${document.body.dataset.user} `;
const keyOf = (campaign, postId) => `${prefix}${campaign} ${postId}`;
const RETRY_SECONDS = 2;

// Its events are "saved" and "refused", with {entry, receipt}, and "change".
export const outbox = new EventTarget();
export let obstacle = null; // why answers are waiting, if they are
let flushing = null;
let retry;

const announce = (type, detail) => outbox.dispatchEvent(new CustomEvent(type, { detail }));
export const waiting = () => Object.keys(localStorage).filter((key) => key.startsWith(prefix));
export const isWaiting = (postId) => keyOf(document.body.dataset.campaign, postId) in localStorage;

// `answer` is an annotation, or with `undo` only a post id.
export function send(answer, { undo = false } = {}) {
  const { campaign } = document.body.dataset;
  localStorage.setItem(keyOf(campaign, answer.post_id), JSON.stringify({ campaign, answer, undo, at: Date.now() }));
  announce("change");
  return flush();
}

export function flush() {
  flushing ??= drain().finally(() => (flushing = null));
  return flushing;
}

async function drain() {
  const stuck = new Set();
  let problem = null;
  for (let key; (key = oldest(stuck)); ) {
    const stored = localStorage.getItem(key);
    const entry = JSON.parse(stored);
    if (!entry) continue; // another tab has just sent it
    const [path, body] = entry.undo ? ["undo", entry.answer] : ["annotations", { annotations: [entry.answer] }];
    let receipt;
    try {
      receipt = await call("POST", `${campaignPath(entry.campaign)}/${path}`, body, { seconds: 20 });
      if (receipt.late.length) notice("Your answer is kept, but came too late to count: the campaign had moved on.");
    } catch (error) {
      // Only Sterling's own verdict on an answer ends the attempts. A proxy's error page does not.
      if (!error.final) {
        problem = error.status ? error.message : "No connection.";
        stuck.add(key);
        if (error.status === 403) continue; // other campaigns may still be open to this person
        break;
      }
      notice(entry.undo ? error.message : `An answer was not saved. ${error.message}`, "bad");
    }
    if (localStorage.getItem(key) === stored) localStorage.removeItem(key); // unless it has been changed meanwhile
    announce(receipt ? "saved" : "refused", { entry, receipt });
  }
  obstacle = problem;
  clearTimeout(retry);
  if (problem) retry = setTimeout(flush, 1000 * RETRY_SECONDS);
  announce("change");
}

function oldest(except) {
  const given = (key) => JSON.parse(localStorage.getItem(key))?.at;
  return waiting().filter((key) => !except.has(key)).sort((a, b) => given(a) - given(b))[0];
}

// What an <output> says about an answer, or about all of them.
export function report(output, state) {
  const texts = {
    sending: "Saving…",
    saved: "Saved",
    refused: "Not saved",
    late: "Kept, but too late to count",
    stuck: `${obstacle} ${waiting().length} kept on this device, to be sent later.`,
  };
  output.dataset.state = state;
  if (output.textContent !== texts[state]) output.textContent = texts[state];
}

addEventListener("online", flush);
