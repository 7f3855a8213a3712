// The labelling page. Posts are leased ahead, so showing the next one never waits for the network.

import { call, campaignPath, element, headers } from "./api.js";
import { flush, isWaiting, obstacle, outbox, report, send, waiting } from "./outbox.js";

const AHEAD = 10; // posts in hand; more are fetched when half are done
const RECENT = 5;
const RENEW_SECONDS = 20;
const ASK_SECONDS = { labelling: 0.5, auditing: 0.5, training: 1 }; // between requests when out of posts
const AWAY_SECONDS = 300; // after so long without a key or a click, leases are left to expire
const GRACE_SECONDS = 30; // leases outlast the page by this much, for a reload and for answers on their way

const $ = (id) => document.getElementById(id);
const multi = $("work").dataset.multi === "true";
const choices = [...document.querySelectorAll(".labels button")];
const levels = [...document.querySelectorAll(".scale button")];
const warned = `sterling warned ${document.body.dataset.user} ${document.body.dataset.campaign}`;

let queue = []; // the first is on screen
const given = []; // [post, answer], for undo
let answeredSinceAsking = new Set();
let campaign = null; // the server's latest word on it
let unreachable = null;
let asking = false;
let askedAt = 0;
let activeAt = Date.now();

const pressed = (buttons) => buttons.filter((button) => button.ariaPressed === "true").map((button) => button.value);

async function refill() {
  if (asking || !localStorage.getItem(warned)) return;
  asking = true;
  try {
    await flush();
    answeredSinceAsking = new Set();
    const { items, ...latest } = await call("POST", `${campaignPath()}/assignments`, { count: AHEAD, resume: true }, { seconds: 20 });
    // What is on screen stays, even if its lease has gone: the answer will be kept.
    const current = queue[0];
    const unanswered = ({ post_id: id }) => id !== current?.post_id && !isWaiting(id) && !answeredSinceAsking.has(id);
    queue = [...queue.slice(0, 1), ...items.filter(unanswered)];
    [campaign, unreachable] = [latest, null];
    if (!current) show();
  } catch (error) {
    unreachable = error.message;
  } finally {
    [asking, askedAt] = [false, Date.now()];
    showStanding();
  }
}

// Put the first post on screen, with the answer that it had if it comes back through undo.
function show(answer = {}) {
  const [post] = queue;
  const [hadFocus, wasHidden] = [$("work").contains(document.activeElement), $("card").hidden];
  $("card").hidden = !post;
  showStanding();
  showRecent();
  if (!post) return void (!wasHidden && hadFocus && $("idle").querySelector("h2").focus());
  const letters = [...post.text];
  const parts = post.mentions.flatMap(({ start, end, politician }, i) => [
    letters.slice(post.mentions[i - 1]?.end ?? 0, start).join(""),
    element("mark", { textContent: letters.slice(start, end).join(""), title: politician, dir: "auto" }),
  ]);
  $("text").replaceChildren(...parts, letters.slice(post.mentions.at(-1)?.end ?? 0).join(""));
  $("text").dir = post.direction;
  $("text").classList.toggle("long", letters.length > 400);
  const names = [...new Set(post.mentions.map((mention) => mention.politician))];
  $("about").textContent = names.length ? `About ${names.join(", ")}` : "";
  $("suggestion").textContent = post.suggested ? `The model says: ${post.suggested.join(", ") || "none of these"}` : "";
  const chosen = answer.labels ?? post.suggested ?? [];
  for (const button of choices) button.ariaPressed = chosen.includes(button.value) || (multi ? false : null);
  for (const button of levels) button.ariaPressed = Number(button.value) === answer.confidence;
  $("note").value = answer.note ?? "";
  $("note").hidden = !answer.note;
  showChoice();
  $("post").scrollTop = 0;
  if (wasHidden) $("post").focus({ preventScroll: true });
}

function reasonToWait() {
  const { state, pilot, budget } = campaign ?? {};
  if (unreachable) return ["Waiting for Sterling", `${unreachable} Your answers are safe on this device.`];
  if (state === "done") return ["All done", "This campaign has every answer that it needs. Thank you."];
  if (state === "training") return ["The model is learning from your answers", "More posts may follow in a few minutes."];
  if (state === "paused" || state === "failed") return ["This campaign is on hold", "Posts will appear here when an admin resumes it."];
  if (pilot && campaign.answered) return ["You have finished the pilot", "Labelling starts when an admin ends the pilot."];
  if (budget?.reserved && !waiting().length) return ["Finding your next posts", "If others hold the last ones, you get those that they leave."];
  return ["Finding your next posts", "This takes a moment."];
}

function showStanding() {
  const [title, text] = reasonToWait();
  $("warning").hidden = Boolean(localStorage.getItem(warned));
  $("idle").hidden = queue.length > 0 || !$("warning").hidden;
  $("idle").querySelector("h2").textContent = title;
  $("idle").querySelector("p").textContent = text;
  for (const button of document.querySelectorAll("[data-do=undo]")) button.disabled = !given.length;
  if (!campaign) return;
  const { pilot, answered, budget, state, codebook_version: version } = campaign;
  $("tally").textContent = pilot ? `Pilot · you ${answered}` : `You ${answered} · team ${budget.spent} of ${budget.total}`;
  $("spent").hidden = pilot;
  $("spent").value = budget.spent / (budget.total || 1);
  $("new-codebook").hidden = version === Number($("work").dataset.codebook);
  $("to-results")?.toggleAttribute("hidden", state !== "done");
}

function answer(verdict) {
  const post = queue.shift();
  const details = { confidence: Number(pressed(levels)[0]) || null, note: $("note").value.trim().toWellFormed() || null };
  given.push([post, { post_id: post.post_id, ...verdict, ...details }]);
  answeredSinceAsking.add(post.post_id);
  send(given.at(-1)[1]);
  show();
  if (queue.length <= AHEAD / 2) refill();
}

function choose(button) {
  if (!multi) return answer({ labels: [button.value] });
  button.ariaPressed = button.ariaPressed !== "true";
  showChoice();
}

function showChoice() {
  const any = pressed(choices).length > 0;
  $("submit").hidden = !multi && !any;
  $("submit").firstChild.textContent = multi ? (any ? "Save" : "None of these") : "Accept";
  clearFilter();
}

function showRecent() {
  const rows = given.slice(-RECENT).reverse().map(([post, { labels }]) => {
    const hue = choices.find((button) => button.value === labels?.[0])?.classList[1] ?? "hue-7";
    const row = element("li");
    row.append(element("span", { className: `chip ${hue}`, textContent: labels ? labels.join(", ") || "none" : "skipped" }));
    row.append(element("span", { textContent: post.text.slice(0, 120), dir: post.direction }));
    return row;
  });
  $("recent").replaceChildren(...rows);
  $("recent").parentElement.hidden = !rows.length;
}

const actions = {
  submit: () => answer({ labels: pressed(choices) }),
  skip: () => answer({ skip: true }),
  undo() {
    const [post, earlier] = given.pop();
    send({ post_id: post.post_id }, { undo: true });
    queue = [post, ...queue.filter((other) => other.post_id !== post.post_id)];
    show(earlier);
  },
  note() {
    $("note").hidden = false;
    $("note").focus();
  },
  similar: () => location.assign(`search?${new URLSearchParams({ like: queue[0].post_id })}`),
};

function filter() {
  const wanted = $("filter").value.trim().toLowerCase();
  for (const button of choices) button.hidden = !button.value.toLowerCase().includes(wanted);
  const shown = choices.filter((button) => !button.hidden);
  return wanted && (shown.find((button) => button.value.toLowerCase() === wanted) ?? shown[0]);
}

function clearFilter() {
  if (!$("filter")?.value) return;
  $("filter").value = "";
  filter();
}

$("work").onclick = ({ target, detail: clicks }) => {
  const button = target.closest("button");
  activeAt = Date.now();
  if (!button || (clicks > 1 && Date.now() - button.clickedAt < 300)) return; // a double click would label the next post unseen
  button.clickedAt = Date.now();
  if (clicks) $("post").focus({ preventScroll: true }); // so that Enter saves, and does not press this button again
  if (choices.includes(button)) choose(button);
  else if (levels.includes(button)) for (const level of levels) level.ariaPressed = level === button && level.ariaPressed !== "true";
  else actions[button.dataset.do]?.();
};

document.onkeydown = (event) => {
  activeAt = Date.now();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === $("note") || event.target === $("filter")) {
    if (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey)) return;
    event.preventDefault();
    const match = event.target === $("filter") && event.key === "Enter" && filter();
    clearFilter();
    $("post").focus({ preventScroll: true });
    return void (match && choose(match));
  }
  if (!$("shortcuts").checked || (event.key === "Enter" && event.target.closest("button, a, summary"))) return;
  // Digits go by their place, since on some keyboards they are typed with Shift. So do letters of other scripts.
  const digit = event.key !== "/" && /^Digit(\d)$/.exec(event.code)?.[1];
  const letter = /^[\x20-\x7e]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
  const key = digit ? (event.shiftKey ? "shift+" : "") + digit : letter.toLowerCase();
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key && each.offsetParent);
  if (!target) return;
  event.preventDefault();
  if (target === $("filter")) target.focus();
  else if (!event.repeat) target.click();
};

$("filter")?.addEventListener("input", filter);
$("shortcuts").checked = localStorage.getItem("sterling shortcuts") !== "false";
$("shortcuts").onchange = ({ target }) => localStorage.setItem("sterling shortcuts", target.checked);
$("begin").onclick = () => {
  localStorage.setItem(warned, "true");
  showStanding();
  refill();
};

let outcome = null; // of the latest answer
outbox.addEventListener("refused", () => (outcome = "refused"));
outbox.addEventListener("saved", ({ detail: { entry, receipt } }) => {
  if (entry.campaign !== document.body.dataset.campaign) return;
  const moved = receipt.state !== campaign?.state || receipt.pilot !== campaign?.pilot || receipt.late.length;
  [campaign, outcome] = [receipt, receipt.late.length ? "late" : "saved"];
  if (moved) refill();
  showStanding();
});
outbox.addEventListener("change", () => {
  const state = waiting().length ? (obstacle ? "stuck" : "sending") : outcome;
  if (state) report($("saving"), state);
});

// The first renewal comes soon, in case the page before this one gave its leases back after this one took them over.
setTimeout(refill, 3000);
setInterval(() => {
  const idle = campaign?.pilot || unreachable ? 2 : (ASK_SECONDS[campaign?.state] ?? 5);
  const due = Date.now() - askedAt > 1000 * (queue.length ? RENEW_SECONDS : idle);
  const away = Date.now() - activeAt > 1000 * AWAY_SECONDS;
  if (due && !document.hidden && !(away && queue.length)) refill();
}, 250);
addEventListener("pagehide", () => {
  if (campaign && !waiting().length) fetch(`${campaignPath()}/assignments?after=${GRACE_SECONDS}`, { method: "DELETE", headers, keepalive: true });
});

showStanding();
if ($("warning").hidden) refill();
else $("begin").focus();
