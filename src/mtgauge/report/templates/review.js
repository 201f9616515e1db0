const STATUS = { review: ["Review", "bad"], accept: ["Accept", "good"], skipped: ["Skipped", ""] };
const LISTED_SPANS = 6;
const control = (id) => document.getElementById(id);
const scoreOf = (row) => row.scores[0][1];
const shown = (value) => (value === null ? "–" : Math.abs(value) < 100 ? value.toPrecision(3) : value.toFixed(0));
const severityClass = (severity) => (severity === "minor" ? "warn" : "bad");

function verdict(row) {
  const status = STATUS[row.status];
  const others = row.scores.slice(1).map(([name, value]) => element("div", "muted", `${name} ${shown(value)}`));
  return element(
    "div", "verdict",
    element("b", "score", shown(scoreOf(row))),
    status && element("span", `tag ${status[1]}`, status[0]),
    ...others,
    element("div", "muted", element("bdi", "", row.id ?? `#${row.number}`)),
    row.system && element("div", "muted", row.system),
  );
}

function texts(row) {
  const [from, into] = row.pair ?? [];
  const marks = (row.spans ?? []).map(([start, end, severity, category]) => (
    { start, end, className: severityClass(severity), title: [severity, category].join(" ").trim() }
  ));
  const side = (className, text, language, own) => {
    const block = textBlock(text, language, own);
    block.classList.add(...className.split(" "));
    return block;
  };
  return element(
    "div", "",
    row.source && side("source muted", row.source, from),
    row.translation ? side("translation", row.translation, into, marks) : element("i", "muted", "No translation"),
    ...(row.references ?? []).flatMap((text) => [element("div", "side muted", "Reference"), side("reference muted", text, into)]),
  );
}

function reasons(row) {
  const item = (tag, className, text) => element("li", "", element("span", `tag ${className}`, tag), text);
  const spans = (row.spans ?? []).filter(([start, end]) => start < end);
  const quoted = spans.slice(0, LISTED_SPANS).map(([start, end, severity, category]) => {
    const words = element("bdi", "", row.translation.slice(start, end));
    return item(category ? `${severity} ${category}` : severity, severityClass(severity), words);
  });
  return element(
    "ul", "reasons",
    ...(row.flags ?? []).map(([name, detail]) => item(name, "bad", detail)),
    ...[row.reason, ...(row.notes ?? [])].map((text) => text && element("li", "muted", text)),
    ...quoted,
    spans.length > LISTED_SPANS && element("li", "muted", `and ${spans.length - LISTED_SPANS} more`),
  );
}

/** For each filter, the values that a row has. */
const FACETS = {
  status: (row) => (STATUS[row.status] ? [STATUS[row.status][0]] : []),
  finding: (row) => [
    ...(row.flags ? ["Any failed check", ...row.flags.map(([name]) => name)] : []),
    ...(row.spans ? ["Error spans"] : []),
    ...(scoreOf(row) === null ? ["No score"] : []),
  ],
  pair: (row) => (row.pair ? [row.pair.join(" → ")] : []),
  system: (row) => (row.system ? [row.system] : []),
};

for (const [id, valuesOf] of Object.entries(FACETS)) {
  const counts = new Map();
  for (const row of data.rows) {
    for (const value of new Set(valuesOf(row))) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  control(id).add(new Option("All", ""));
  for (const [value, count] of [...counts].sort((a, b) => b[1] - a[1])) {
    control(id).add(new Option(`${value} (${count.toLocaleString("en")})`, value));
  }
  control(id).parentElement.hidden = [...counts.values()].every((count) => count === data.rows.length);
}

const show = pagedList(control("segments"), {
  render: (row) => element("div", "segment", verdict(row), texts(row), reasons(row)),
  searchText: (row) => [row.id, row.source, row.translation, ...(row.references ?? [])].join("\n"),
  pageSize: 50,
});

function update() {
  let rows = data.rows;
  for (const [id, valuesOf] of Object.entries(FACETS)) {
    const wanted = control(id).value;
    if (wanted) rows = rows.filter((row) => valuesOf(row).includes(wanted));
  }
  const limit = control("limit").valueAsNumber, sign = data.higherIsBetter ? 1 : -1;
  if (!Number.isNaN(limit)) rows = rows.filter((row) => scoreOf(row) !== null && sign * scoreOf(row) <= sign * limit);
  show(control("order").value === "file" ? rows.toSorted((a, b) => a.number - b.number) : rows);
}

document.querySelector(".controls").oninput = update;
update();
