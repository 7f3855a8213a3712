// The upload page: send the files once, preview them as often as needed, then import them.

import { attempt, call, finished } from "./api.js";

const [files, reading, preview, sending] = ["files", "reading", "preview", "sending"].map((id) => document.getElementById(id));
let upload = null;
let turn = Promise.resolve();

// A file may be chosen while the one before is still being sent, so each step waits for the last.
const inTurn = (work) => (turn = turn.then(() => attempt(reading, work)));

async function withUpload() {
  if (!upload) {
    sending.hidden = false;
    const onProgress = (share) => (sending.value = share);
    upload = await call("POST", "/import/upload", new FormData(files), { onProgress }).finally(() => (sending.hidden = true));
  }
  const body = new FormData(reading);
  const extra = { ...upload, has_roster: files.roster.value };
  for (const [name, value] of Object.entries(extra)) body.append(name, value);
  return body;
}

async function showPreview() {
  try {
    preview.innerHTML = await call("POST", "/import/preview", await withUpload());
  } catch (error) {
    preview.replaceChildren();
    reading.querySelector("details").open = true;
    throw error;
  }
}

files.onchange = () => {
  const [first] = files.file.files;
  if (!first) return;
  reading.hidden = false;
  reading.pool.value ||= first.name.split(".")[0].replace(/[^\p{L}\p{N}_]+/gu, "-").replace(/^-/, "").slice(0, 64);
  inTurn(() => {
    upload = null;
    return showPreview();
  });
};

reading.onchange = ({ target }) => target !== reading.pool && inTurn(showPreview);

reading.onsubmit = (event) => {
  event.preventDefault();
  if (reading.dataset.importing) return;
  reading.dataset.importing = "true";
  inTurn(async () => {
    const started = await call("POST", "/import", await withUpload()).finally(() => (upload = null)); // it is used up
    await finished(started, reading);
    location.assign(`/pools/${encodeURIComponent(started.pool)}?job=${started.id}`);
  }).then(() => delete reading.dataset.importing);
};
