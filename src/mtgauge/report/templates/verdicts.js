// The reviewer's work: where it is kept, and the file that it is saved as (formats/verdicts.py).

const framed = parent !== window;
/** Each job has keys of its own, and each row one key, so that two tabs cannot undo each other. */
const PREFIX = `mtgauge:${data.job}:`;
const byNumber = new Map(data.rows.map((row) => [row.number, row]));
/** Each row's {verdict, edit}, by its number. */
const work = new Map();
/** Whether some work is neither in the browser's storage nor in a saved file. */
let atRisk = false;

const workOn = (row) => work.get(row.number) ?? { verdict: "", edit: "" };
const spelledSource = (row) => row.spelled?.[0] ?? row.source ?? "";
const spelledTranslation = (row) => row.spelled?.[1] ?? row.translation ?? "";

function tell(text, className = "muted") {
  Object.assign(control("notice"), { textContent: text, className });
}

function storageFailed() {
  atRisk = true;
  tell("This browser cannot keep your work. Save the verdicts before you close the page.", "bad");
}

/** Takes in one stored entry, and returns its row. Anything else in the storage is left alone. */
function recall(key, value) {
  const row = key?.startsWith(PREFIX) && byNumber.get(Number(key.slice(PREFIX.length)));
  if (!row) return null;
  try {
    const { verdict, edit } = JSON.parse(value);
    work.set(row.number, { verdict: ["good", "bad"].includes(verdict) ? verdict : "", edit: String(edit) });
  } catch {
    work.delete(row.number);
  }
  return row;
}

function record(row, changes) {
  const entry = { ...workOn(row), ...changes }, key = PREFIX + row.number;
  const value = entry.verdict || entry.edit ? JSON.stringify(entry) : null;
  if (value) work.set(row.number, entry);
  else work.delete(row.number);
  // The service's frame has no storage, so the page around it keeps the work.
  if (framed) return parent.postMessage({ store: [key, value] }, "*");
  try {
    if (value) localStorage.setItem(key, value);
    else localStorage.removeItem(key);
  } catch {
    storageFailed();
  }
}

/** Calls `ready` once the stored work is in, and `changed(row)` when another tab changes some. */
function openStorage(ready, changed) {
  const update = (key, value) => [recall(key, value)].filter(Boolean).forEach(changed);
  if (framed) {
    addEventListener("message", ({ source, data: message }) => {
      if (source !== parent) return;
      if (message.stored) {
        for (const [key, value] of message.stored) recall(key, value);
        ready();
      }
      if (message.changed) update(...message.changed);
      if (message.full) storageFailed();
      if (message.wanted) parent.postMessage({ edits: verdictsFile(data.rows.filter((row) => work.has(row.number))), count: work.size }, "*");
    });
    return parent.postMessage({ recall: PREFIX }, "*");
  }
  try {
    for (const key of Object.keys(localStorage)) recall(key, localStorage.getItem(key));
    addEventListener("storage", ({ key, newValue }) => update(key, newValue));
  } catch {
    storageFailed();
  }
  ready();
}

addEventListener("beforeunload", (event) => atRisk && work.size && event.preventDefault());

/** Starts a cell that a spreadsheet would run. It is `FORMULA` of formats/delimited.py. */
const FORMULA = /^'*(?!'|[+-][.,]?\p{Nd}[\p{Nd}.,]*(?:[eE][+-]?\p{Nd}+)?%?$) *[=+\-@\t\r\n＝＋－＠]/u;

function cellsOf(row) {
  const { verdict, edit } = workOn(row);
  const cells = [data.files[row.file ?? 0], row.id, row.lp, spelledSource(row), spelledTranslation(row), verdict, edit, row.context, row.facts];
  return cells.map((cell) => cell ?? "");
}

/** Every cell is in quotes, so that nothing has to be guessed. Excel needs the byte-order mark. */
function verdictsFile(rows) {
  const quoted = (cell) => `"${FORMULA.test(cell) ? "'" : ""}${cell.replaceAll('"', '""')}"`;
  const table = [data.columns, ...rows.toSorted((a, b) => a.number - b.number).map(cellsOf)];
  return `\ufeff${table.map((cells) => `${cells.map(quoted).join("\t")}\n`).join("")}`;
}

function saveVerdicts() {
  const text = verdictsFile(data.rows), download = data.blind ? "sample-verdicts.tsv" : "verdicts.tsv";
  if (framed) parent.postMessage({ verdicts: text }, "*");
  else {
    const href = URL.createObjectURL(new Blob([text], { type: "text/tab-separated-values" }));
    Object.assign(element("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  atRisk = false;
}

function* tableRows(text) {
  let cells = [];
  for (const [, inQuotes, bare, end] of text.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^\t\r\n]*))(\t|\r\n?|\n|$)/g)) {
    const cell = inQuotes?.replaceAll('""', '"') ?? bare;
    cells.push(cell.startsWith("'") && FORMULA.test(cell) ? cell.slice(1) : cell);
    if (end === "\t") continue;
    yield cells;
    cells = [];
  }
}

/** Takes the verdicts of the rows that are the same on this page, unless this page has one already. */
function loadVerdicts(text, name) {
  const [header, ...saved] = tableRows(text);
  if (data.columns.slice(0, 7).some((column, n) => header[n] !== column)) {
    return tell(`${name} is not a file of verdicts that a review page saved.`, "bad");
  }
  const keyOf = (cells) => JSON.stringify(cells.slice(0, 5));
  const rows = new Map(data.rows.map((row) => [keyOf(cellsOf(row)), row]));
  let taken = 0, foreign = 0, differing = 0;
  for (const cells of saved) {
    const row = rows.get(keyOf(cells)), edit = cells[6] ?? "", label = (cells[5] ?? "").trim().toLowerCase();
    const verdict = ["good", "bad"].includes(label) ? label : edit && "bad";
    if (!verdict) continue;
    if (!row) foreign++;
    else if (work.has(row.number)) differing += workOn(row).verdict !== verdict || workOn(row).edit !== edit;
    else {
      record(row, { verdict, edit });
      taken++;
    }
  }
  const notes = [
    `Loaded ${thousands(taken)} from ${name}.`,
    foreign && `${thousands(foreign)} more are for segments that this page does not have.`,
    differing && `${thousands(differing)} differ from yours, which were kept.`,
  ];
  tell(notes.filter(Boolean).join(" "), foreign || differing ? "warn" : "muted");
}
