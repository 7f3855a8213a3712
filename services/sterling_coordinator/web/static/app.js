// What every page does: forms that call the API, parts that keep themselves up to date, and labelling from a list.

import { Refusal, attempt, call, campaignPath, element, finished, headers, notice, pause } from "./api.js";
import { flush, isWaiting, obstacle, outbox, report, send } from "./outbox.js";

const LIVE_SECONDS = 2;
const words = (text) => text.split(",").map((word) => word.trim()).filter(Boolean);

// A form's fields as JSON. An empty field is left out, so that the API's default holds.
async function values(form) {
  const body = {};
  for (const field of form.querySelectorAll("[name]:not([data-entry] *)")) {
    const { name, value } = field;
    const type = field.dataset.type ?? field.type;
    if (type === "list") (body[name] ??= []).push(...(field.checked || field.type === "hidden" ? [value] : []));
    else if (type === "checkbox") body[name] = field.checked;
    else if (type === "words") body[name] = words(value);
    else if (type === "numbers") body[name] = words(value).map(Number);
    else if (field.tagName === "TEXTAREA") body[name] = value.trim();
    else if (value.trim() === "") continue;
    else if (type === "file") body[name] = await labelledFiles(field, form);
    else body[name] = type === "number" ? Number(value) : field.tagName === "INPUT" ? value.trim() : value;
  }
  for (const row of form.querySelectorAll("[data-entry]")) {
    const entry = Object.fromEntries([...row.children].map((field) => [field.name, field.value.trim()]));
    body[row.dataset.entry] ??= [];
    if (Object.values(entry).some(Boolean)) body[row.dataset.entry].push(entry);
  }
  return body;
}

async function labelledFiles(field, form) {
  const pools = [];
  for (const file of field.files) {
    const body = new FormData();
    body.append("file", file);
    const job = await call("POST", "/api/v1/labelled", body);
    const { rows, labelled } = (await finished(job, form)).result;
    if (labelled < rows) tellNextPage(`Of the ${rows} rows in ${file.name}, ${labelled} are labelled posts.`);
    pools.push({ pool: job.pool });
  }
  return field.multiple ? pools : pools[0].pool;
}

const tellNextPage = (text) => sessionStorage.setItem(`notice ${text}`, text);

// <form data-api="METHOD PATH" data-then="PATH, with {keys} of the reply" data-confirm="QUESTION">
async function submit(form) {
  const [method, path] = form.dataset.api.split(" ");
  const body = form.enctype === "multipart/form-data" ? new FormData(form) : await values(form);
  if ("quoted" in form.dataset && !(await agreesToCheck(path, body))) return;
  const sending = method === "DELETE" ? call(method, `${path}?${new URLSearchParams(body)}`) : call(method, path, body);
  const reply = (await sending) || {};
  if (reply.kind && reply.state) await finished(reply, form);
  if (reply.link || reply.token) await showSecret(reply);
  if (reply.power) tellNextPage(reply.power.summary);
  if (form.dataset.then) location.assign(form.dataset.then.replace(/{(\w+)}/, (_, key) => encodeURIComponent(reply[key])));
  else location.reload();
}

// A precision check chooses its own size, and cannot be repeated.
async function agreesToCheck(path, { label, min_precision: wanted }) {
  const { labels } = await call("GET", `${path}?min_precision=${wanted}`);
  const { check, summary } = labels.find((row) => row.label === label);
  if (!check) throw new Error(summary);
  const odds = check.expected_precision > wanted ? "" : " It is unlikely to pass.";
  return confirm(`This check takes ${check.size} labels, and each label can have only one.${odds} Draw it?`);
}

// A server that has not been told its address makes links to itself, which are of no use on another computer.
function reachable(link, advice) {
  const isLocal = ({ hostname }) => ["localhost", "127.0.0.1", "[::1]"].includes(hostname);
  if (!isLocal(link)) return link;
  if (isLocal(location)) advice.append(" It opens only on this computer: for others, start Sterling with --host 0.0.0.0 and open it by the computer's address.");
  return location.origin + link.pathname;
}

function showSecret({ link, token }) {
  const dialog = document.getElementById("secret");
  const field = dialog.querySelector("input");
  dialog.querySelector("p").textContent = link
    ? "Send this link to them yourself. It works once, within seven days, and is not shown again."
    : "Programs send this token as a bearer token. It is not shown again.";
  field.value = link ? reachable(new URL(link), dialog.querySelector("p")) : token;
  dialog.showModal();
  field.select();
  dialog.querySelector("[data-copy]").onclick = ({ target }) => {
    field.select();
    if (document.execCommand("copy")) target.textContent = "Copied"; // the clipboard API needs HTTPS
  };
  return new Promise((resolve) => (dialog.onclose = resolve));
}

// Ask first, so that a refusal shows in the form. Then the browser streams the file to disk.
async function download(form) {
  const url = `${form.dataset.download}?${new URLSearchParams(await values(form))}`;
  const reply = await fetch(url, { headers });
  if (!reply.ok) throw new Refusal(reply.status, await reply.json());
  reply.body.cancel();
  for (const note of JSON.parse(reply.headers.get("Sterling-Notes") ?? "[]")) notice(note);
  element("a", { href: url, download: "" }).click();
}

// A row of search hits, of one's own answers, or of a review queue.
async function labelRow(form, button) {
  const labels = new FormData(form, button).getAll("labels");
  const output = form.querySelector("output");
  for (const choice of form.querySelectorAll("button.choice")) choice.ariaPressed = choice === button;
  report(output, "sending");
  if (form.dataset.post) return void send({ post_id: form.dataset.post, labels, ...JSON.parse(form.dataset.kept ?? "{}") });
  try {
    await call("PUT", `${campaignPath()}/gold/${form.dataset.gold}`, { labels });
    report(output, "saved");
  } catch (error) {
    report(output, "refused");
    throw error;
  }
}

function reportRows({ type, detail }) {
  for (const form of document.querySelectorAll("form[data-post]:has(output[data-state])")) {
    const output = form.querySelector("output");
    if (isWaiting(form.dataset.post)) report(output, obstacle ? "stuck" : "sending");
    else if (detail?.entry.answer.post_id === form.dataset.post) report(output, detail.receipt?.late.length ? "late" : type);
  }
}

async function keepLive(parts) {
  const served = new Map([...parts].map((part) => [part.id, part.innerHTML]));
  for (;;) {
    await pause(LIVE_SECONDS);
    const html = document.hidden ? "" : await call("GET", location.href).catch(() => "");
    for (const fresh of new DOMParser().parseFromString(html, "text/html").querySelectorAll("[data-live]")) {
      const part = document.getElementById(fresh.id);
      if (served.get(fresh.id) === fresh.innerHTML || part.querySelector("input:focus, [aria-busy]")) continue;
      served.set(fresh.id, fresh.innerHTML);
      part.replaceChildren(...fresh.childNodes);
    }
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  const { api, post, gold, confirm: question } = form.dataset;
  const handle = api ? submit : form.dataset.download ? download : (post ?? gold) && labelRow;
  if (!handle) return;
  event.preventDefault();
  if (!question || confirm(question)) attempt(form, () => handle(form, event.submitter));
});

for (const button of document.querySelectorAll("[data-add]")) {
  button.onclick = () => {
    const template = button.closest("fieldset").querySelector("template");
    template.before(template.content.cloneNode(true));
    template.previousElementSibling.firstElementChild.focus();
  };
}
for (const place of document.querySelectorAll("[data-load]")) {
  call("GET", place.dataset.load).then(
    (html) => (place.innerHTML = html),
    (error) => place.replaceChildren(element("p", { className: "muted", textContent: error.message })),
  );
}
for (const key of Object.keys(sessionStorage).filter((key) => key.startsWith("notice "))) {
  notice(sessionStorage.getItem(key));
  sessionStorage.removeItem(key);
}
for (const type of ["saved", "refused", "change"]) outbox.addEventListener(type, reportRows);
if (document.querySelector("[data-live]")) keepLive(document.querySelectorAll("[data-live]"));
document.querySelector(".tabs [aria-current]")?.scrollIntoView({ inline: "center", block: "nearest" });
flush(); // whatever an earlier page left unsent
