const control = (id) => document.getElementById(id);
const reading = [...control("reading").querySelectorAll("input, select")];
const thousands = (count) => count.toLocaleString("en");
/** The last thing that was sent, as {file, pasted, options}, and the means to end its request. */
let last = null, underWay = null;

/** A failure that is ready to be shown. `field` is the control that can mend it. */
class Problem extends Error {
  constructor(message, field) {
    super(message);
    this.field = field;
  }
}

function say(text, className = "muted") {
  Object.assign(control("status"), { textContent: text, className });
}

function readingOptions() {
  const given = reading.filter((field) => (field.type === "checkbox" ? field.checked : field.value.trim()));
  return given.map((field) => [field.name, field.value.trim()]);
}

function call(path, how) {
  const token = control("token").value.trim();
  if (/[^!-~]/.test(token)) throw new Problem("That is not this server's token.", control("token"));
  return fetch(path, { ...how, headers: token ? { Authorization: `Bearer ${token}` } : {} });
}

/** The server's answer for a file: its review page, and the file with its results. */
async function send(file, query, signal) {
  if (file.size > MAX_BYTES) throw new Problem(`${file.name} is larger than ${thousands(MAX_BYTES)} bytes.`);
  const body = await file.arrayBuffer().catch(() => {
    throw new Problem(`${file.name} cannot be read. It may be a folder, or have changed since it was chosen. Choose it again.`);
  });
  const answer = await call(`v1/file?${query}`, { method: "POST", body, signal });
  if (answer.ok) return answer.json();
  if (answer.status === 401) {
    control("token").parentElement.hidden = false;
    throw new Problem(control("token").value.trim() ? "That is not this server's token." : "Enter this server's token.", control("token"));
  }
  // A proxy's refusal need not be JSON.
  const { detail = `The server answered with status ${answer.status}. Try again shortly.` } = await answer.json().catch(() => ({}));
  const fields = [...control("settings").elements].filter((field) => field.labels?.length);
  throw new Problem(detail, fields.find((field) => detail.includes(`“${field.labels[0].firstChild.data.trim()}”`)));
}

/** Shows how far the request with this ticket has come, until it ends. */
async function follow(ticket, name, signal) {
  while (!signal.aborted) {
    await new Promise((resume) => setTimeout(resume, 500));
    try {
      const { done, total } = await (await call(`v1/progress?ticket=${ticket}`, { signal })).json();
      if (!total || signal.aborted) continue;
      if (done) Object.assign(control("progress"), { max: total, value: done });
      say(`Scoring ${name}: ${thousands(done)} of ${thousands(total)} segments…`);
    } catch {
      // The request itself reports what is wrong.
    }
  }
}

function offer(id, blob, name) {
  URL.revokeObjectURL(control(id).href);
  Object.assign(control(id), { hidden: !blob, href: blob ? URL.createObjectURL(blob) : "", download: name });
}

function showReview({ page, file, name }, pasted) {
  // A new frame each time: Chromium leaves one that is used again blank, and Back would step through its pages.
  const frame = Object.assign(document.createElement("iframe"), { id: "review", title: "Review" });
  frame.setAttribute("sandbox", "allow-scripts");
  frame.srcdoc = page;
  control("result").replaceChildren(frame);
  offer("save", new Blob([page], { type: "text/html" }), "review.html");
  const bytes = file && !pasted && Uint8Array.from(atob(file), (byte) => byte.charCodeAt(0));
  offer("download", bytes && new Blob([bytes], { type: "application/octet-stream" }), name);
  control("result").scrollIntoView();
}

/** Sends a file, and shows its review. A newer request ends an older one. A failure leaves the last review. */
async function review(file, pasted = false) {
  underWay?.abort();
  const own = (underWay = new AbortController());
  // One file's encoding or sheet would misread the next.
  if (last && !last.pasted && last.file.name !== file.name && last.options === String(readingOptions())) {
    for (const field of reading) field[field.type === "checkbox" ? "checked" : "value"] = "";
  }
  last = { file, pasted, options: String(readingOptions()) };
  const ticket = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const query = new URLSearchParams([["name", file.name], ["format", "bundle"], ["ticket", ticket], ...(pasted ? [] : readingOptions())]);
  for (const id of ["pair", "threshold"]) {
    if (control(id).value.trim()) query.set(id, control(id).value.trim());
  }
  say(`Scoring ${file.name}…`);
  control("progress").removeAttribute("value");
  control("working").hidden = control("again").hidden = false;
  follow(ticket, file.name, own.signal);
  try {
    const answer = await send(file, query, own.signal);
    if (own.signal.aborted) return;
    say(pasted ? "" : (answer.problem ?? ""), "bad");
    showReview(answer, pasted);
  } catch (error) {
    if (own.signal.aborted) return;
    say(error instanceof Problem ? error.message : "The server does not answer. Check that it is still running, and try again.", "bad");
    if (control("reading").contains(error.field ?? null)) control("reading").open = true;
    error.field?.focus();
  } finally {
    own.abort();
    if (underWay === own) control("working").hidden = true;
  }
}

function reviewPasted() {
  const sides = [...new FormData(control("pasted"))].filter(([side, text]) => text || side !== "reference");
  review(new File([JSON.stringify(Object.fromEntries(sides))], "the pasted text"), true);
}

function reviewDropped(files) {
  if (files.length === 1) review(files[0]);
  else say("Drop one file at a time.", "bad");
}

control("pasted").onsubmit = (event) => {
  event.preventDefault();
  reviewPasted();
};

// Enter in any setting does this too.
control("settings").onsubmit = (event) => {
  event.preventDefault();
  if (last && !last.pasted) review(last.file);
  else if ([...new FormData(control("pasted")).values()].some(Boolean)) reviewPasted();
  else say("Now paste a pair, or choose a file.");
};

control("cancel").onclick = () => {
  underWay.abort();
  say("Cancelled.");
};

control("file").onchange = ({ target }) => {
  if (target.files.length) review(target.files[0]);
  target.value = ""; // So that the same file can be chosen again once it is edited.
};

// Anywhere on the page: a file dropped beside the box would otherwise replace it.
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") reviewDropped(event.dataTransfer.files);
};

// The review passes on what is dropped on it.
addEventListener("message", ({ source, data }) => {
  if (source && source === control("review")?.contentWindow && data.dropped) reviewDropped(data.dropped);
});
