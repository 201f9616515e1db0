const STATUS = { review: ["Review", "bad"], accept: ["Accept", "good"], skipped: ["Skipped", ""] };
const LISTED_SPANS = 6;
const scoreOf = (row) => row.scores[0][1];
const shown = (value) => (value === null ? "–" : Math.abs(value) < 100 ? value.toPrecision(3) : value.toFixed(0));
const severityClass = (severity) => (severity === "minor" ? "warn" : "bad");
const spanName = ([, , severity, category]) => [severity, category].join(" ").trim();
const [sourcesRightToLeft, translationsRightToLeft] = ["source", "translation"].map((side) => (
  mostlyRightToLeft(data.rows.slice(0, 2000).map((row) => row[side]))
));

function verdict(row) {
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
  const names = (row.names ?? []).flatMap((name) => [phrase(name), " · "]);
  return element(
    "div", "",
    element("div", "place muted", ...names, row.place ?? `#${row.number}`),
    row.source && side("source muted", row.source, from, { codes: codesOf(row.sourceCodes), amongRightToLeft: sourcesRightToLeft }),
    row.translation
      ? side("translation", row.translation, into, { marks, codes: codesOf(row.translationCodes) })
      : element("i", "muted", "No translation"),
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
  const parts = [row.names, row.source, row.translation, row.references, row.flags, row.reason, row.notes, row.spans?.map(spanName)];
  return (row.folded ??= fold(parts.flat(2).join("\n")));
}

/** For each menu, the values that a row has. */
const FACETS = Object.entries({
  status: (row) => (STATUS[row.status] ? [STATUS[row.status][0]] : []),
  finding: (row) => [
    ...new Set((row.flags ?? []).flatMap(([name, , severity]) => [severity === "warning" ? "Any warning" : "Any failed check", name])),
    ...(row.spans ? ["Error spans"] : []),
    ...(scoreOf(row) === null ? ["No score"] : []),
  ],
  pair: (row) => (row.pair ? [row.pair.join(" → ")] : []),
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

const show = pagedList(control("segments"), {
  render: (row) => element("div", "segment", verdict(row), texts(row), reasons(row)),
  pageSize: 50,
  printSize: 1000,
});

function draw() {
  if (control("limit").value !== (choices.get("limit") ?? "")) control("limit").value = choices.get("limit") ?? "";
  const limit = control("limit").valueAsNumber, sign = data.higherIsBetter ? 1 : -1, wanted = query();
  let rows = wanted ? data.rows.filter((row) => searchText(row).includes(wanted)) : data.rows;
  if (!Number.isNaN(limit)) {
    // The limit goes by the score as it is shown.
    rows = rows.filter((row) => scoreOf(row) !== null && sign * Number(shown(scoreOf(row))) <= sign * limit);
  }
  for (const facet of FACETS) {
    // An option's count is what choosing it would list.
    const counts = countValues(narrowed(rows, FACETS.filter((other) => other !== facet)), facet.valuesOf);
    fillMenu(facet.id, [["", "All"], ...facet.values.map((value) => [value, `${value} (${thousands(counts.get(value) ?? 0)})`])]);
  }
  rows = narrowed(rows, FACETS);
  const order = fillMenu("order", [["", "Worst first"], ["file", "As in the file"]]);
  show(order === "file" ? rows.toSorted((a, b) => a.number - b.number) : rows);
}

control("limit").oninput = () => choose({ limit: control("limit").value });
draw();

// In the service's frame, a dropped file is the next to review. The browser would open it instead.
if (parent !== window) {
  document.ondragover = document.ondrop = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (event.type === "drop") parent.postMessage({ dropped: [...event.dataTransfer.files] }, "*");
  };
}
