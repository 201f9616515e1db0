const STATUS = { review: ["Review", "bad"], accept: ["Accept", "good"], skipped: ["Skipped", ""] };
const LISTED_SPANS = 6, PAGE_SIZE = 50;
const scoreOf = (row) => row.scores?.[0][1] ?? null;
const shown = (value) => (value === null ? "–" : Math.abs(value) < 100 ? value.toPrecision(3) : value.toFixed(0));
const severityClass = (severity) => (severity === "minor" ? "warn" : "bad");
const spanName = ([, , severity, category]) => [severity, category].join(" ").trim();
const [sourcesRightToLeft, translationsRightToLeft] = ["source", "translation"].map((side) => (
  mostlyRightToLeft(data.rows.slice(0, 2000).map((row) => row[side]))
));

function decision(row) {
  const status = STATUS[row.status];
  const others = row.scores.slice(1).map(([name, value]) => element("div", "muted", `${name} ${shown(value)}`));
  return element(
    "div", "verdict",
    element("b", "score", shown(scoreOf(row))),
    status && element("span", `tag ${status[1]}`, status[0]),
    ...others,
  );
}

function texts(row) {
  const [from, into] = row.pair ?? [];
  const marks = (row.spans ?? []).map((span) => (
    { start: span[0], end: span[1], className: severityClass(span[2]), title: spanName(span) }
  ));
  const codesOf = (codes = []) => codes.map(([start, end, number]) => ({ start, end, number, className: "code" }));
  const side = (className, text, language, how) => {
    const block = textBlock(text, language, { amongRightToLeft: translationsRightToLeft, ...how });
    block.classList.add(...className.split(" "));
    return block;
  };
  const names = [data.files.length > 1 && data.files[row.file ?? 0], ...(row.names ?? [])].filter(Boolean).flatMap((name) => [phrase(name), " · "]);
  return element(
    "div", "texts",
    element("div", "place muted", ...names, row.place ?? `#${row.number}`),
    row.note && side("note muted", row.note, from, { amongRightToLeft: false }),
    row.source && side("source muted", row.source, from, { codes: codesOf(row.sourceCodes), amongRightToLeft: sourcesRightToLeft }),
    row.translation
      ? side("translation", row.translation, into, { marks, codes: codesOf(row.translationCodes) })
      : element("i", "muted", "No translation"),
    element("div", "correction"),
    ...(row.references ?? []).flatMap((text) => [element("div", "side muted", "Reference"), side("reference muted", text, into)]),
  );
}

function reasons(row) {
  const item = (tag, className, words) => element("li", "", element("span", `tag ${className}`, phrase(tag)), words);
  const spans = (row.spans ?? []).filter(([start, end]) => start < end);
  const quoted = spans.slice(0, LISTED_SPANS).map((span) => (
    item(spanName(span), severityClass(span[2]), phrase(row.translation.slice(span[0], span[1])))
  ));
  return element(
    "ul", "reasons",
    ...(row.flags ?? []).map(([name, detail, severity]) => (
      severity === "warning" ? item(`${name} (warning)`, "warn", phrase(detail, "ltr")) : item(name, "bad", phrase(detail, "ltr"))
    )),
    ...[row.reason, ...(row.notes ?? [])].map((text) => text && element("li", "muted", phrase(text, "ltr"))),
    ...quoted,
    spans.length > LISTED_SPANS && element("li", "muted", `and ${spans.length - LISTED_SPANS} more`),
  );
}

function searchText(row) {
  const parts = [row.names, row.note, row.source, row.translation, row.references, row.flags, row.reason, row.notes, row.spans?.map(spanName)];
  return (row.folded ??= fold(parts.flat(2).join("\n")));
}

/** For each menu, the values that a row has. */
const FACETS = Object.entries({
  status: (row) => (STATUS[row.status] ? [STATUS[row.status][0]] : []),
  finding: (row) => [
    ...new Set((row.flags ?? []).flatMap(([name, , severity]) => [severity === "warning" ? "Any warning" : "Any failed check", name])),
    ...(row.spans ? ["Error spans"] : []),
    ...(row.scores && scoreOf(row) === null ? ["No score"] : []),
  ],
  pair: (row) => (row.pair ? [row.pair.join(" → ")] : []),
  file: (row) => [data.files[row.file ?? 0]],
  system: (row) => (row.system ? [row.system] : []),
}).map(([id, valuesOf]) => {
  const counts = countValues(data.rows, valuesOf);
  control(id).parentElement.hidden = [...counts.values()].every((count) => count === data.rows.length);
  return { id, valuesOf, values: [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)) };
});

function countValues(rows, valuesOf) {
  const counts = new Map();
  for (const row of rows) {
    for (const value of valuesOf(row)) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return counts;
}

function narrowed(rows, facets) {
  const active = facets.filter(({ id, values }) => values.includes(choices.get(id)));
  return active.reduce((left, { id, valuesOf }) => left.filter((row) => valuesOf(row).includes(choices.get(id))), rows);
}

/** These change as the reviewer works, so their menu has no counts. */
const JUDGED = {
  "Not judged": ({ verdict }) => !verdict,
  Good: ({ verdict }) => verdict === "good",
  Bad: ({ verdict }) => verdict === "bad",
  Edited: ({ edit }) => edit,
};

/** The rows that the menus let through, the elements of this page's, and the row that keys act on. */
let listed = [], current = null;
const elements = new Map();

const show = pagedList(control("segments"), { render: segment, pageSize: PAGE_SIZE, printSize: 1000 });

/** Fills the menus, and returns the rows that they and the search let through. */
function matching() {
  if (control("limit").value !== (choices.get("limit") ?? "")) control("limit").value = choices.get("limit") ?? "";
  const limit = control("limit").valueAsNumber, sign = data.higherIsBetter ? 1 : -1, wanted = query();
  let rows = wanted ? data.rows.filter((row) => searchText(row).includes(wanted)) : data.rows;
  if (!Number.isNaN(limit)) {
    // The limit goes by the score as it is shown.
    rows = rows.filter((row) => scoreOf(row) !== null && sign * Number(shown(scoreOf(row))) <= sign * limit);
  }
  const judged = JUDGED[fillMenu("judged", [["", "All"], ...Object.keys(JUDGED).map((name) => [name, name])])];
  if (judged) rows = rows.filter((row) => judged(workOn(row)));
  for (const facet of FACETS.filter(({ id }) => !control(id).parentElement.hidden)) {
    // An option's count is what choosing it would list.
    const counts = countValues(narrowed(rows, FACETS.filter((other) => other !== facet)), facet.valuesOf);
    fillMenu(facet.id, [["", "All"], ...facet.values.map((value) => [value, `${value} (${thousands(counts.get(value) ?? 0)})`])]);
  }
  rows = narrowed(rows, FACETS);
  const order = fillMenu("order", [["", "Worst first"], ["file", "As in the file"]]);
  return order === "file" ? rows.toSorted((a, b) => a.number - b.number) : rows;
}

/** The rows of the page that `goTo` is turning to, which need not be found twice. */
let turning = null;

function draw() {
  elements.clear();
  show((listed = turning ?? matching()));
  const here = [...elements.keys()];
  setCurrent(elements.has(current) ? current : here.find(isOpen) ?? here[0] ?? null);
  showProgress();
}

// Judging.

const TAG = /<\/?g\d+>|<x\d+\/>/g;
const canJudge = (row) => row.status !== "skipped";
const isOpen = (row) => canJudge(row) && !workOn(row).verdict;
const judgeable = data.rows.filter(canJudge).length;

function segment(row) {
  const button = (label, className, act) => Object.assign(element("button", className, label), { onclick: () => act(row), tabIndex: -1 });
  const judging = canJudge(row) && element(
    "div", "judging",
    button("Good", "good", () => judge(row, "good", false)),
    button("Bad", "bad", () => judge(row, "bad", false)),
    button("Edit", "", startEditing),
  );
  const made = element("div", "segment", !data.blind && decision(row), texts(row), element("div", "aside", judging, !data.blind && reasons(row)));
  made.tabIndex = -1;
  made.addEventListener("focusin", () => setCurrent(row));
  elements.set(row, made);
  showWork(row);
  return made;
}

/** Says which of the source's inline codes an edit lacks or adds, since `fix` would not apply it. */
function faultOf(row, edit) {
  const source = spelledSource(row).match(TAG) ?? [], given = edit.match(TAG) ?? [];
  if (!edit || !row.spelled) return "";
  const faults = Object.entries({
    lacks: source.filter((tag) => !given.includes(tag)),
    adds: given.filter((tag) => !source.includes(tag)),
  });
  const said = faults.filter(([, tags]) => tags.length).map(([verb, tags]) => `${verb} ${[...new Set(tags)].join(", ")}`);
  return said.length ? `The edit ${said.join(" and ")}, so it cannot go into the file.` : "";
}

/** An edit with its tags drawn as the codes that they stand for. */
function editBlock(row, edit) {
  const codes = [];
  let grown = 0;
  const text = edit.replace(TAG, (tag, at) => {
    const label = row.tags?.[tag];
    if (!label) return tag;
    codes.push({ start: at + grown, end: at + grown + label.length, className: "code" });
    grown += label.length - tag.length;
    return label;
  });
  const block = textBlock(text, row.pair?.[1], { codes, amongRightToLeft: translationsRightToLeft });
  block.classList.add("edit");
  return block;
}

function showWork(row) {
  const made = elements.get(row), { verdict, edit } = workOn(row);
  if (!made) return;
  for (const button of made.querySelectorAll(".judging :is(.good, .bad)")) {
    button.setAttribute("aria-pressed", button.className === verdict);
  }
  made.classList.toggle("edited", Boolean(edit));
  // A text box jumbles tags and placeholders in right-to-left text, so that is drawn as it is typed.
  const isDrawn = edit && made.querySelector("textarea")?.dir !== "ltr", fault = faultOf(row, edit);
  made.querySelector(".correction").replaceChildren(...[isDrawn && editBlock(row, edit), fault && element("div", "fault bad", fault)].filter(Boolean));
}

function showProgress() {
  const count = (name) => [...work.values()].filter(JUDGED[name]).length;
  const counts = work.size ? `: ${thousands(count("Bad"))} bad, ${thousands(count("Edited"))} edited` : "";
  control("progress").textContent = `${thousands(work.size)} of ${thousands(judgeable)} judged${counts}`;
}

function change(row, changes) {
  record(row, changes);
  showWork(row);
  showProgress();
}

function setCurrent(row) {
  for (const [one, isCurrent] of [[current, false], [row, true]]) {
    if (!elements.has(one)) continue;
    elements.get(one).classList.toggle("current", isCurrent);
    // Tab reaches only this row's buttons, so that it gets past the list in a few steps.
    for (const button of elements.get(one).querySelectorAll(".judging button")) button.tabIndex = isCurrent ? 0 : -1;
  }
  current = row;
  const beside = (step) => {
    const other = row && !data.blind && byNumber.get(row.number + step);
    return (other && other.file === row.file ? other.source : row?.[step < 0 ? "before" : "after"]) ?? "";
  };
  const line = (label, text) => element("div", "", element("b", "", label), text ? phrase(text.slice(0, 300)) : "–");
  control("around").replaceChildren(line("Before", beside(-1)), line("After", beside(1)));
}

function goTo(row) {
  if (!row) return;
  if (!elements.has(row)) {
    // The rows that were judged meanwhile may have left the list, which moves this one's page.
    turning = control("judged").value ? matching() : listed;
    current = row;
    choose({ page: Math.floor(Math.max(0, turning.indexOf(row)) / PAGE_SIZE) + 1 });
    turning = null;
  }
  elements.get(row)?.focus({ preventScroll: true });
  elements.get(row)?.scrollIntoView({ block: "nearest" });
}

const move = (row, step) => goTo(listed[listed.indexOf(row) + step] ?? row);

/** A key moves on to the next row. A click stays, and a second click takes the verdict back. */
function judge(row, verdict, byKey = true) {
  const { verdict: before, edit } = workOn(row);
  change(row, { verdict: !byKey && before === verdict && !edit ? "" : verdict });
  if (byKey) move(row, 1);
  else setCurrent(row);
}

/** What `undo` last took off a row, which it puts back if it is used there again. */
const undone = new Map();

function undo(row) {
  const before = work.has(row.number) ? workOn(row) : null;
  change(row, before ? { verdict: "", edit: "" } : undone.get(row));
  undone.set(row, before);
}

/** Each keystroke is kept at once. An edit makes a segment bad, unless the reviewer has said good. */
function startEditing(row) {
  const made = elements.get(row), before = workOn(row), original = spelledTranslation(row);
  if (made.querySelector("textarea")) return made.querySelector("textarea").focus();
  const box = Object.assign(element("textarea"), { value: before.edit || original, lang: row.pair?.[1] ?? "", ariaLabel: "Your correction" });
  box.dir = directionOf(original, row.pair?.[1], translationsRightToLeft);
  const tags = Object.entries(row.tags ?? {}).filter(([tag, label]) => !tag.startsWith("</") && tag.replace("/", "") !== label.replace(" ", ""));
  const legend = [...tags.map(([tag, label]) => `${tag} is ${label}. `), "Enter is done, Shift+Enter breaks the line, and Esc cancels."];
  const editor = element("div", "", box, element("div", "legend muted", ...legend));
  made.querySelector(".correction").after(editor);
  const close = () => {
    box.onblur = null;
    editor.remove();
    showWork(row);
  };
  // A text box turns every line break into a line feed.
  const unchanged = original.replace(/\r\n?/g, "\n"), lineBreak = original.match(/\r?\n|\r/)?.[0] ?? "\n";
  box.oninput = () => {
    const edit = box.value === unchanged || !box.value.trim() ? "" : box.value.replaceAll("\n", lineBreak);
    change(row, { edit, verdict: before.verdict || (edit ? "bad" : "") });
  };
  box.onkeydown = (event) => {
    if (event.isComposing || event.keyCode === 229 || event.shiftKey || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    const stays = event.key === "Escape" || !workOn(row).verdict;
    if (event.key === "Escape") change(row, before);
    close();
    move(row, stays ? 0 : 1);
  };
  // It stays open while the reviewer looks something up elsewhere, and until a click has landed.
  box.onblur = () => document.hasFocus() && (pointerIsDown ? addEventListener("click", closeIfLeft, { once: true }) : setTimeout(closeIfLeft));
  const closeIfLeft = () => document.activeElement !== box && close();
  showWork(row);
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
}

let pointerIsDown = false;
for (const type of ["mousedown", "mouseup"]) addEventListener(type, () => (pointerIsDown = type === "mousedown"), true);

const MOVES = { arrowdown: 1, j: 1, arrowup: -1, k: -1 };
const ACTS = { g: (row) => judge(row, "good"), b: (row) => judge(row, "bad"), e: startEditing, enter: startEditing, u: undo };
/** The service shows a pasted pair in a frame of this name, and takes no verdict on it. */
const onlyReading = framed && name === "pasted";

addEventListener("keydown", (event) => {
  // On a keyboard for another script, a key goes by its place.
  const key = (/^[ -~]+$/.test(event.key) && event.key !== "Process" ? event.key : event.code.replace("Key", "")).toLowerCase();
  if (onlyReading || event.altKey) return;
  if (event.ctrlKey || event.metaKey) {
    if (key !== "s") return;
    saveVerdicts();
  } else if (!current || event.target.closest(key === "enter" ? "input, select, textarea, button, summary" : "input, select, textarea")) return;
  else if (key in MOVES) move(current, MOVES[key]);
  else if (!(key in ACTS)) return;
  else if (event.repeat) return event.preventDefault(); // A key that is held down judges one row.
  else if (canJudge(current)) ACTS[key](current);
  else move(current, 1);
  event.preventDefault();
});

control("save").onclick = saveVerdicts;
control("load").onclick = () => control("loaded").click();
control("loaded").onchange = async ({ target }) => {
  const [file] = target.files;
  if (file) loadVerdicts(await file.text(), file.name);
  target.value = "";
  draw();
};
control("clear").onblur = ({ target }) => (target.textContent = "Clear");
control("clear").onclick = ({ target, detail }) => {
  if (target.textContent === "Clear") target.textContent = `Yes, delete all ${thousands(work.size)}`;
  else if (detail < 2) { // A double click is no second thought.
    for (const number of [...work.keys()]) record(byNumber.get(number), { verdict: "", edit: "" });
    target.textContent = "Clear";
    draw();
  }
};
control("limit").oninput = () => choose({ limit: control("limit").value });
// A menu that was used with the mouse hands the keys back to the list: B would choose "Bad" in it.
for (const menu of control("list").querySelectorAll("select")) {
  let byMouse = false;
  menu.onmousedown = menu.onkeydown = ({ type }) => (byMouse = type === "mousedown");
  menu.addEventListener("change", () => byMouse && menu.blur());
}

document.body.classList.toggle("reading", onlyReading);
if (framed) draw();
openStorage(
  () => {
    if (!framed || work.size) {
      current = null;
      draw();
    }
    if (framed && !onlyReading) elements.get(current)?.focus({ preventScroll: true });
    // The reviewer goes on where they left off.
    if (work.size) goTo(choices.has("page") ? current : listed.find(isOpen));
  },
  (row) => {
    showWork(row);
    showProgress();
  },
);

// In the service's frame, a dropped file is the next to review. The browser would open it instead.
if (framed) {
  document.ondragover = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") parent.postMessage({ dropped: [...event.dataTransfer.files] }, "*");
  };
}
