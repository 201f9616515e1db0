const chosen = { pair: 0, metric: 0 };
const [first, second, order] = ["first", "second", "order"].map((id) => document.getElementById(id));
const wordSplitter = new Intl.Segmenter(undefined, { granularity: "word" });
const LARGEST_DIFF = 1e6;
let corpus;

/** For each of two texts, the stretches of words outside their longest common subsequence. */
function differences(one, other) {
  const [a, b] = [one, other].map((text) => [...wordSplitter.segment(text)].filter((word) => word.segment.trim()));
  const [keptA, keptB] = [a, b].map((words) => new Uint8Array(words.length));
  if (a.length * b.length > LARGEST_DIFF) {
    // Too long to align: a word counts as shared if the other text has it anywhere.
    for (const [words, kept, others] of [[a, keptA, b], [b, keptB, a]]) {
      const known = new Set(others.map((word) => word.segment));
      words.forEach((word, index) => (kept[index] = known.has(word.segment)));
    }
  } else {
    const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
    for (let i = a.length - 1; i >= 0; i--) {
      for (let j = b.length - 1; j >= 0; j--) {
        const same = a[i].segment === b[j].segment;
        common[i][j] = same ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
      }
    }
    for (let i = 0, j = 0; i < a.length && j < b.length; ) {
      if (a[i].segment === b[j].segment) keptA[i++] = keptB[j++] = 1;
      else if (common[i + 1][j] >= common[i][j + 1]) i++;
      else j++;
    }
  }
  return [[a, keptA], [b, keptB]].map(([words, kept]) => {
    const stretches = [];
    words.forEach((word, index) => {
      if (kept[index]) return;
      if (!index || kept[index - 1]) stretches.push({ start: word.index });
      stretches.at(-1).end = word.index + word.segment.length;
    });
    return stretches;
  });
}

const scoreOf = (system, index) => corpus.scores[chosen.metric][system][index];

/** How much better the first system is than the second. Zero where either has no score. */
function gain(index) {
  const [own, other] = [scoreOf(first.value, index), scoreOf(second.value, index)];
  return own === null || other === null ? 0 : (own - other) * data.metrics[chosen.metric].sign;
}

function renderSegment(index) {
  const { name, sign, digits } = data.metrics[chosen.metric];
  const [sourceLanguage, language] = corpus.languages;
  const references = corpus.references[index] ?? [];
  const systems = [...new Set([first.value, second.value])];
  const texts = systems.map((system) => corpus.translations[system][index]);
  const stretches = differences(texts[0], texts[1] ?? references[0] ?? texts[0]);
  const change = gain(index);
  const tones = change > 0 ? ["good", "bad"] : change < 0 ? ["bad", "good"] : ["warn", "warn"];
  const row = (label, ...cells) => [element("bdi", "label", label), ...cells];
  const place = [`Segment ${(index + 1).toLocaleString("en")}`, corpus.documents[index]].filter(Boolean);
  const shown = `${name} ${change * sign > 0 ? "+" : "−"}${Math.abs(change).toFixed(digits)}`;
  return element(
    "div",
    "segment",
    element("div", "heading", element("span", "muted", place.join(" · ")), change !== 0 && element("span", `tag ${tones[0]}`, shown)),
    ...(corpus.sources.length ? row("Source", textBlock(corpus.sources[index], sourceLanguage)) : []),
    ...references.flatMap((reference) => row("Reference", textBlock(reference, language))),
    ...systems.flatMap((system, n) =>
      row(
        corpus.systems[system],
        textBlock(texts[n], language, stretches[n].map((stretch) => ({ ...stretch, className: tones[n] }))),
        element("span", "number", scoreOf(system, index)?.toFixed(digits) ?? "no score"),
      ),
    ),
  );
}

const show = pagedList(document.getElementById("list"), {
  render: renderSegment,
  searchText: (index) =>
    [
      corpus.documents[index],
      corpus.sources[index],
      ...(corpus.references[index] ?? []),
      corpus.translations[first.value][index],
      corpus.translations[second.value][index],
    ].join("\n"),
});

function listSegments() {
  const key = {
    gap: (index) => -Math.abs(gain(index)),
    gain: (index) => -gain(index),
    loss: gain,
    worst: (index) => (scoreOf(first.value, index) ?? 0) * data.metrics[chosen.metric].sign,
    input: (index) => index,
  }[order.value];
  const keys = corpus.translations[0].map((_, index) => key(index));
  show([...keys.keys()].sort((a, b) => keys[a] - keys[b]));
}

function choose(kind, index) {
  chosen[kind] = index;
  document.querySelectorAll(`#${kind}s button`).forEach((tab, n) => (tab.ariaPressed = n === index));
  for (const part of document.querySelectorAll(`[data-${kind}]`)) part.hidden = +part.dataset[kind] !== index;
  corpus = data.corpora[chosen.pair];
  document.getElementById("segments").hidden = !corpus; // The mean over pairs has no segments.
  if (!corpus) return;
  if (kind === "pair") {
    const several = corpus.systems.length > 1;
    for (const select of [first, second]) select.replaceChildren(...corpus.systems.map((name, n) => new Option(name, n)));
    [first.value, second.parentElement.hidden, order.value] = [+several, !several, several ? "gap" : "worst"];
  }
  listSegments();
}

for (const kind of ["pair", "metric"]) {
  document.querySelectorAll(`#${kind}s button`).forEach((tab, index) => (tab.onclick = () => choose(kind, index)));
  choose(kind, 0);
}
first.onchange = second.onchange = order.onchange = listSegments;
