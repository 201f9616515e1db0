const control = (id) => document.getElementById(id);
const reading = [...control("reading").querySelectorAll("input, select")];
const thousands = (count) => count.toLocaleString("en");
/** The last thing that was sent, as {file, pasted, options}, and the means to end its request. */
let last = null, underWay = null;
/** What the review in the frame was made from, as {body, query}, and the start of its keys in the storage. */
let reviewed = null, prefix = null;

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

function call(path, { headers, ...how }) {
  const token = control("token").value.trim();
  if (/[^!-~]/.test(token)) throw new Problem("That is not this server's token.", control("token"));
  return fetch(path, { ...how, headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) } });
}

/** The server's answer for a file: its review page, and the file with its results. */
async function send(file, query, signal) {
  if (file.size > MAX_BYTES) throw new Problem(`${file.name} is larger than ${thousands(MAX_BYTES)} bytes.`);
  const body = await file.arrayBuffer().catch(() => {
    throw new Problem(`${file.name} cannot be read. It may be a folder, or have changed since it was chosen. Choose it again.`);
  });
  return { body, ...(await answerOf(call(`v1/file?${query}`, { method: "POST", body, signal }))) };
}

async function answerOf(request) {
  const answer = await request;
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

const fromBase64 = (text) => new Blob([Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))], { type: "application/octet-stream" });

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function sayFailure(error) {
  say(error instanceof Problem ? error.message : "The server does not answer. Check that it is still running, and try again.", "bad");
  if (control("reading").contains(error.field ?? null)) control("reading").open = true;
  error.field?.focus();
}

function showReview({ page, file, name, body }, pasted, query) {
  reviewed = { body, query };
  control("edited").hidden = pasted;
  // A new frame each time: Chromium leaves one that is used again blank, and Back would step through its pages.
  const frame = Object.assign(document.createElement("iframe"), { id: "review", title: "Review", name: pasted ? "pasted" : "file" });
  frame.setAttribute("sandbox", "allow-scripts");
  frame.srcdoc = page;
  control("result").replaceChildren(frame);
  offer("save", new Blob([page], { type: "text/html" }), "review.html");
  offer("download", file && !pasted && fromBase64(file), name);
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
    showReview(answer, pasted, query);
    remember(pasted ? null : new File([answer.body], file.name));
  } catch (error) {
    if (own.signal.aborted) return;
    sayFailure(error);
  } finally {
    own.abort();
    if (underWay === own) control("working").hidden = true;
  }
}

const settings = [control("pair"), control("threshold"), ...reading];

/** Keeps the file in this tab's history, so that a reload brings its review back. The token is not kept. */
function remember(file) {
  try {
    history.replaceState(file && { file, settings: settings.map(({ value, checked }) => ({ value, checked })) }, "");
  } catch {
    // The verdicts are kept all the same, and come back when the file is dropped again.
  }
}

/** Has the server put the frame's verdicts into the file as it was sent, and saves that. */
async function saveEdited(verdicts, count) {
  if (!count) return say("Judge or edit a segment first.", "bad");
  const query = new URLSearchParams([...reviewed.query].filter(([name]) => !["format", "ticket", "threshold"].includes(name)));
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([reviewed.body]));
  await new Promise((resume) => (reader.onload = resume));
  const body = JSON.stringify({ file: reader.result.split(",")[1], verdicts });
  try {
    if (new Blob([body]).size > MAX_BYTES) throw new Problem("The file and its edits are too large for this server. Save the verdicts, and apply them with mtgauge fix.");
    const headers = { "Content-Type": "application/json" };
    const { file, name, problems } = await answerOf(call(`v1/fix?${query}`, { method: "POST", body, headers }));
    download(fromBase64(file), name);
    const listed = [`Saved ${name}, but ${thousands(problems.length)} of ${thousands(count)} verdicts were not applied.`, ...problems.slice(0, 3)];
    if (problems.length) say(listed.join("\n"), "bad");
    else say(`Saved ${name}.`);
  } catch (error) {
    sayFailure(error);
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

// The review is in a sandbox, so this page keeps its work, saves its files and takes what is dropped on it.
const tellReview = (message) => control("review")?.contentWindow.postMessage(message, "*");
const isReviews = (key) => prefix && key?.startsWith(prefix);
control("edited").onclick = () => tellReview({ wanted: true });
addEventListener("storage", ({ key, newValue }) => isReviews(key) && tellReview({ changed: [key, newValue] }));

addEventListener("message", ({ source, data }) => {
  if (!source || source !== control("review")?.contentWindow) return;
  if (data.dropped) reviewDropped(data.dropped);
  if (data.verdicts) download(new Blob([data.verdicts], { type: "text/tab-separated-values" }), "verdicts.tsv");
  if (data.edits) saveEdited(data.edits, data.count);
  try {
    if (data.recall) {
      prefix = data.recall;
      tellReview({ stored: Object.entries(localStorage).filter(([key]) => isReviews(key)) });
    }
    const [key, value] = data.store ?? [];
    if (isReviews(key) && value) localStorage.setItem(key, value);
    else if (isReviews(key)) localStorage.removeItem(key);
  } catch {
    tellReview({ full: true });
  }
});

if (history.state?.file) {
  settings.forEach((field, n) => Object.assign(field, history.state.settings[n]));
  review(history.state.file);
}
