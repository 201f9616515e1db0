const wordSplitter = new Intl.Segmenter(undefined, { granularity: "word" });
const LARGEST_DIFF = 1e6;
const ORDERS = {
  gap: { label: "Largest disagreement first", compares: true, key: (index) => -Math.abs(gain(index)) },
  gain: { label: "Largest gain first", compares: true, key: (index) => -gain(index) },
  loss: { label: "Largest loss first", compares: true, key: gain },
  worst: { label: "Worst first", key: (index) => (scoreOf(view.first, index) ?? 0) * data.metrics[view.metric].sign },
  short: { label: "Most too short first", measures: true, key: excess },
  long: { label: "Most too long first", measures: true, key: (index) => -excess(index) },
  input: { label: "As in the input", key: (index) => index },
};
/** What is on show: the corpus, and the indices of the metric and of the first and second system, and any trait. */
let view;

/** For each of two texts, the stretches in which it differs from the other, in words or in spacing. */
function differences(one, other) {
  const texts = [one, other], words = texts.map(wordsOf), partners = align(...words);
  return texts.map((text, side) => {
    const [own, theirs, partner] = [words[side], words[1 - side], partners[side]];
    const theirGaps = new Set(theirs.map((word) => word.gap));
    const stretches = [];
    const add = (start, end) => {
      if (start === end) return;
      if (stretches.at(-1)?.end === start) stretches.at(-1).end = end;
      else stretches.push({ start, end });
    };
    own.forEach(({ segment, index, gap }, n) => {
      const before = n ? partner[n - 1] : -1, changed = partner[n] === undefined;
      const sameNeighbours = !changed && before === partner[n] - 1;
      const odd = sameNeighbours ? gap !== theirs[partner[n]].gap : gap !== " " && !theirGaps.has(gap);
      if (odd || (changed && before === undefined)) add(index - gap.length, index);
      if (changed) add(index, index + segment.length);
    });
    return stretches.map((stretch) => ({ ...stretch, blank: !text.slice(stretch.start, stretch.end).trim() }));
  });
}

/** A text's words, each with the white space before it. An empty word at the end has the last. */
function wordsOf(text) {
  const words = [...wordSplitter.segment(text)].filter((word) => word.segment.trim());
  let end = 0;
  return [...words, { segment: "", index: text.length }].map(({ segment, index }) => {
    const gap = text.slice(end, index);
    end = index + segment.length;
    return { segment, index, gap };
  });
}

/** For each word of each list, the index of its partner in their longest common subsequence, if it has one. */
function align(a, b) {
  if (a.length * b.length > LARGEST_DIFF) {
    // Too long to align: a word counts as shared if the other text has it anywhere.
    return [[a, b], [b, a]].map(([words, others]) => {
      const known = new Set(others.map((word) => word.segment));
      return words.map((word) => (known.has(word.segment) ? NaN : undefined));
    });
  }
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const same = a[i].segment === b[j].segment;
      common[i][j] = same ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const [ofA, ofB] = [[], []];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i].segment === b[j].segment) {
      [ofA[i], ofB[j]] = [j, i];
      i++;
      j++;
    } else if (common[i + 1][j] >= common[i][j + 1]) i++;
    else j++;
  }
  return [ofA, ofB];
}

/** A number as the tables print it. They round an exact half to even, where toFixed rounds it up. */
function fixed(value, digits) {
  const isHalf = Math.abs((value * 2 ** (digits + 1)) % 2) === 1;
  const how = { minimumFractionDigits: digits, maximumFractionDigits: digits, roundingMode: "halfEven", useGrouping: false };
  return isHalf ? value.toLocaleString("en", how) : value.toFixed(digits);
}

const scoreOf = (system, index) => view.corpus.scores[view.metric][system][index];

/** How much better the first system is than the second. Zero where either has no score. */
function gain(index) {
  const own = scoreOf(view.first, index), other = scoreOf(view.second, index);
  if (own === null || other === null || Math.abs(own - other) <= data.tie) return 0;
  return (own - other) * data.metrics[view.metric].sign;
}

/** How many characters the first system's translation has more than the reference, or else the source. */
function excess(index) {
  const { corpus } = view, usual = corpus.references[index]?.[0] ?? corpus.sources[index] ?? "";
  return corpus.translations[view.first][index].length - usual.length;
}

/** The ways to narrow the list, as [value, label, test]. A range of scores or a recurring text is there once it is chosen. */
function filters() {
  const { corpus, first, second } = view, flags = corpus.flags[first], texts = corpus.translations[first];
  const scored = (index) => scoreOf(first, index) !== null && scoreOf(second, index) !== null;
  const outcomes = [["won", "Won", 1], ["tied", "Tied", 0], ["lost", "Lost", -1]].map(([value, label, sign]) => (
    [value, label, (index) => scored(index) && Math.sign(gain(index)) === sign]
  ));
  const flagNames = new Set(Object.values(flags).flat().map(([name]) => name));
  const all = [
    ["", "All segments", () => true],
    ...(first === second ? [] : outcomes),
    ...[...flagNames].map((name) => [`flag:${name}`, `Flag: ${name}`, (index) => flags[index]?.some((flag) => flag[0] === name)]),
    ...corpus.traits.map(({ name, label, values }) => [`trait:${name}`, `${label} above 0`, (index) => values[first][index] > 0]),
    ...Object.entries(corpus.groups).map(([value, members]) => {
      let inside;
      return [value, value.slice("group:".length), (index) => (inside ??= new Set(members)).has(index)];
    }),
  ];
  const chosen = choices.get("only") ?? "", [kind, ...rest] = chosen.split(":"), [from, to] = rest.map(Number);
  if (kind === "same" && from in texts) all.push([chosen, `Same text as segment ${thousands(from + 1)}`, (index) => texts[index] === texts[from]]);
  if (kind === "score" && from < to) {
    const end = (word, value) => (isFinite(value) ? ` ${word} ${fixed(value, data.metrics[view.metric].digits)}` : "");
    const within = (score) => score !== null && from <= score && score < to;
    all.push([chosen, `Scores${end("from", from)}${end("below", to)}`, (index) => within(scoreOf(first, index))]);
  }
  return all;
}

/** Marks for the words of one side that have no partner. They come counted in code points. */
function unalignedMarks(text, stretches) {
  const offsets = [0];
  for (const character of text) offsets.push(offsets.at(-1) + character.length);
  return stretches.map(([start, end]) => ({ start: offsets[start], end: offsets[end], className: "warn", title: "No word of the other side is aligned with this" }));
}

function renderSegment(index) {
  const { corpus } = view, { name, sign, digits } = data.metrics[view.metric];
  const [sourceLanguage, language] = corpus.languages;
  const [fromRightToLeft, amongRightToLeft] = (corpus.mostlyRightToLeft ??= [corpus.sources, corpus.translations[0]].map(mostlyRightToLeft));
  const references = corpus.references[index] ?? [];
  const systems = [...new Set([view.first, view.second])];
  const texts = systems.map((system) => corpus.translations[system][index]);
  const stretches = differences(texts[0], texts[1] ?? references[0] ?? texts[0]);
  const change = gain(index);
  const tones = change > 0 ? ["good", "bad"] : change < 0 ? ["bad", "good"] : ["warn", "warn"];
  // Under a trait of unaligned words, those are marked in place of the differences.
  const unaligned = view.trait?.name.startsWith("unaligned") && systems.map((system) => corpus.unaligned[system][index]);
  const sourceMarks = unaligned ? unalignedMarks(corpus.sources[index], unaligned[0][0]) : [];
  const remarks = (system) => {
    const value = view.trait?.values[system][index] ?? null;
    return [
      ...(corpus.flags[system][index] ?? []).map(([flag, detail]) => element("div", "remark warn", `${flag}: `, phrase(detail))),
      ...(value === null ? [] : [element("div", "remark muted", `${view.trait.label}: ${fixed(value, 1)}`)]),
    ];
  };
  const marks = (n) => unaligned ? unalignedMarks(texts[n], unaligned[n][1]) : stretches[n].map((stretch) => (
    stretch.blank ? { ...stretch, className: `${tones[n]} blank`, title: "The spacing differs" } : { ...stretch, className: tones[n] }
  ));
  const row = (label, ...cells) => [element("bdi", "label", label), ...cells];
  const place = [`Segment ${thousands(index + 1)}`, corpus.documents[index]].filter(Boolean);
  const shown = `${name} ${change * sign > 0 ? "+" : "−"}${fixed(Math.abs(change), digits)}`;
  return element(
    "div",
    "segment",
    element("div", "heading", element("span", "muted", place.join(" · ")), change !== 0 && element("span", `tag ${tones[0]}`, shown)),
    ...(corpus.sources.length ? row("Source", textBlock(corpus.sources[index], sourceLanguage, { marks: sourceMarks, amongRightToLeft: fromRightToLeft })) : []),
    ...references.flatMap((reference) => row("Reference", textBlock(reference, language, { amongRightToLeft }))),
    ...systems.flatMap((system, n) =>
      row(
        corpus.systems[system],
        corpus.hasTranslations ? textBlock(texts[n], language, { marks: marks(n), amongRightToLeft }) : element("div"),
        element("span", "number", scoreOf(system, index) === null ? "no score" : fixed(scoreOf(system, index), digits)),
        ...remarks(system),
      ),
    ),
  );
}

const show = pagedList(control("list"), { render: renderSegment, pageSize: 25 });
const foldedColumns = new Map();

/** The segments in which the search finds something, among the texts that are on show. */
function searched(indices) {
  const { corpus } = view, wanted = query();
  if (!wanted) return indices;
  const columns = [corpus.sources, corpus.references, corpus.translations[view.first], corpus.translations[view.second]].map((column) => {
    if (!foldedColumns.has(column)) foldedColumns.set(column, column.map((texts) => fold([texts].flat().join("\n"))));
    return foldedColumns.get(column);
  });
  return indices.filter((index) => columns.some((column) => column[index]?.includes(wanted)));
}

/** Shows the parts of the page that belong to the chosen pair or metric, and returns its index. */
function drawTabs(kind) {
  const tabs = [...control(`${kind}s`).children];
  const index = Math.max(0, tabs.findIndex((tab) => tab.textContent === choices.get(kind)));
  tabs.forEach((tab, n) => {
    tab.ariaPressed = n === index;
    tab.onclick = () => choose({ [kind]: tab.textContent });
  });
  for (const part of document.querySelectorAll(`[data-${kind}]`)) part.hidden = +part.dataset[kind] !== index;
  return index;
}

function draw() {
  const corpus = data.corpora[drawTabs("pair")], metric = drawTabs("metric");
  control("segments").hidden = !corpus; // The mean over pairs has no segments.
  if (!corpus) return;
  // Systems are chosen by name, so that the choice holds in each pair that has them.
  const { names } = corpus, several = names.length > 1;
  const systems = names.map((name, n) => [name, corpus.systems[n]]);
  const otherThan = (name, usual) => [usual, ...names].find((own) => own && own !== name) ?? name;
  const first = fillMenu("first", systems, otherThan(choices.get("second"), names[1]));
  const second = fillMenu("second", systems, choices.has("second") || first === names[0] ? otherThan(first) : names[0]);
  control("second").parentElement.hidden = !several;
  view = { corpus, metric, first: names.indexOf(first), second: names.indexOf(second) };

  const documents = [...new Set(corpus.documents)].filter(Boolean);
  const only = fillMenu("document", [["", "All"], ...documents.map((name) => [name, name])]);
  control("document").parentElement.hidden = documents.length < 2;
  const measurable = corpus.hasTranslations && corpus.references.length + corpus.sources.length > 0;
  const orders = [
    ...Object.entries(ORDERS).filter(([, { compares, measures }]) => (several || !compares) && (measurable || !measures)),
    ...corpus.traits.map((trait) => (
      [`trait:${trait.name}`, { label: `${trait.label}, highest first`, trait, key: (index) => -(trait.values[view.first][index] ?? 0) }]
    )),
  ];
  const { key, trait } = new Map(orders).get(fillMenu("order", orders.map(([value, { label }]) => [value, label])));
  view.trait = trait;
  const narrowings = filters(), narrowing = fillMenu("only", narrowings);
  const [, , passes] = narrowings.find(([value]) => value === narrowing);
  const keys = corpus.translations[0].map((_, index) => key(index));
  const indices = [...keys.keys()].filter((index) => (!only || corpus.documents[index] === only) && passes(index));
  show(searched(indices).sort((a, b) => keys[a] - keys[b]));
}

// A figure's link holds its choices. Those of the tabs may change what stands above the list.
addEventListener("click", (event) => {
  const link = event.target.closest("a.figure[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  location.hash = link.hash;
  choices = new URLSearchParams(link.hash.slice(1));
  draw();
  control("segments").scrollIntoView();
  control("first").focus({ preventScroll: true });
});

draw();
