// Talking to the coordinator, and telling the user what came of it.

export const campaignPath = (name = document.body.dataset.campaign) => `/api/v1/campaigns/${encodeURIComponent(name)}`;
export const headers = { "X-CSRF-Token": document.body.dataset.csrf };
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// `status` is 0 if no reply came.
export class Refusal extends Error {
  constructor(status, reply) {
    const signedOut = status === 401 && "You are signed out. Sign in again to go on.";
    super(signedOut || reply?.error?.message || "Sterling cannot be reached.");
    this.status = status;
    this.final = Boolean(reply?.error) && [404, 409, 422].includes(status); // sending it again would not help
  }
}

// Gives the reply's JSON, or else its text. XMLHttpRequest, because fetch cannot report on an upload.
export function call(method, url, body, { seconds = 0, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.timeout = 1000 * seconds;
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () => {
      const isJson = request.responseText && request.getResponseHeader("Content-Type")?.includes("json");
      const reply = isJson ? JSON.parse(request.responseText) : request.responseText;
      if (request.status >= 200 && request.status < 300) resolve(reply);
      else reject(new Refusal(request.status, reply));
    };
    if (body && !(body instanceof FormData)) {
      request.setRequestHeader("Content-Type", "application/json");
      body = JSON.stringify(body);
    }
    request.send(body);
  });
}

// Follow a job to its end, with a progress bar at the foot of `place`.
export async function finished(job, place) {
  const bar = place.appendChild(element("progress", { ariaLabel: "Working" }));
  try {
    while (job.state === "queued" || job.state === "running") {
      if (job.progress) bar.value = job.progress;
      if (job.warning) notice(job.warning);
      await pause(0.25);
      job = await call("GET", `/api/v1/jobs/${job.id}`);
    }
  } finally {
    bar.remove();
  }
  if (job.state !== "done") throw new Error(job.error || "The job was cancelled.");
  return job;
}

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

// A message at the top of the page, which stays until it is dismissed.
export function notice(text, kind = "") {
  const notices = document.getElementById("notices");
  if ([...notices.children].some((shown) => shown.firstChild.textContent === text)) return;
  const box = notices.appendChild(element("p", { className: `notice ${kind}`, textContent: text }));
  box.append(element("button", { className: "plain", textContent: "Dismiss", onclick: () => box.remove() }));
}

// Run `work` with the form's buttons off, and show in the form why it failed, if it does.
export async function attempt(form, work) {
  if (form.ariaBusy) return;
  form.querySelector(".notice.bad")?.remove();
  form.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    const problem = form.appendChild(element("p", { className: "notice bad", role: "alert", textContent: error.message }));
    problem.scrollIntoView({ block: "nearest" });
  } finally {
    form.ariaBusy = null;
  }
}
