const control = (id) => document.getElementById(id);
let underWay = null;

function say(text, className = "muted") {
  Object.assign(control("status"), { textContent: text, className });
}

/** Sends a file, and shows its review page. A newer request ends an older one. */
async function review(file) {
  underWay?.abort();
  const { signal } = (underWay = new AbortController());
  control("review").hidden = control("save").hidden = true;
  if (file.size > MAX_BYTES) {
    return say(`${file.name} is larger than ${MAX_BYTES.toLocaleString("en")} bytes.`, "bad");
  }
  const query = new URLSearchParams({ name: file.name });
  for (const id of ["pair", "threshold"]) {
    if (control(id).value.trim()) query.set(id, control(id).value.trim());
  }
  say(`Scoring ${file.name}…`);
  try {
    const headers = { Authorization: `Bearer ${control("token").value.trim()}` };
    const sent = { method: "POST", body: file, signal, headers: control("token").value ? headers : {} };
    const answer = await fetch(`v1/file?${query}`, sent);
    if (answer.status === 401) return say("Enter this server's token above.", "bad");
    if (!answer.ok) return say((await answer.json()).detail, "bad");
    const page = await answer.text();
    URL.revokeObjectURL(control("save").href);
    control("save").href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
    control("review").srcdoc = page;
    control("review").hidden = control("save").hidden = false;
    say("");
  } catch (error) {
    if (!signal.aborted) say(`The request failed: ${error.message}`, "bad");
  }
}

control("pasted").onsubmit = (event) => {
  event.preventDefault();
  const sides = [...new FormData(event.target)].filter(([side, text]) => text || side !== "reference");
  review(new File([JSON.stringify(Object.fromEntries(sides))], "the pasted text"));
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
  if (event.type !== "drop") return;
  if (event.dataTransfer.files.length === 1) review(event.dataTransfer.files[0]);
  else say("Drop one file at a time.", "bad");
};
