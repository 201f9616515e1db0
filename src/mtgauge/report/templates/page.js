const data = JSON.parse(document.getElementById("data").textContent);
const control = (id) => document.getElementById(id);
const thousands = (count) => count.toLocaleString("en");

/** An element. Children that are strings become text, never markup; null and false are dropped. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

// The reader's choices live in the address, so that reload, Back and a link all bring them back.
// The controls and the list are both drawn from there, by each page's `draw`.

let choices = new URLSearchParams(location.hash.slice(1));

/** Changes some choices, and draws the page. The list goes back to its start unless `page` is one. */
function choose(changes) {
  for (const [name, value] of Object.entries({ page: "", ...changes })) {
    if (value === "") choices.delete(name);
    else choices.set(name, value);
  }
  try {
    history.replaceState(null, "", `${location.href.split("#")[0]}#${choices}`);
  } catch {
    // A browser may refuse this in a frame, or when keys come fast. The choices still hold.
  }
  draw();
}

addEventListener("hashchange", () => {
  choices = new URLSearchParams(location.hash.slice(1));
  draw();
});

/** Gives a menu its [value, label] options and its chosen value, or else `usual`. Returns that value. */
function fillMenu(id, options, usual = options[0][0]) {
  const menu = control(id);
  const same = menu.length === options.length && options.every(([value], n) => menu[n].value === value);
  if (same) options.forEach(([, label], n) => (menu[n].text = label));
  else menu.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
  menu.value = options.some(([value]) => value === choices.get(id)) ? choices.get(id) : usual;
  menu.onchange = () => choose({ [id]: menu.value });
  return menu.value;
}

// Search.

const graphemes = new Intl.Segmenter(undefined, { granularity: "grapheme" });
/** Invisible characters, the Arabic tatweel, and the optional vowel marks of Hebrew, Arabic and Syriac. */
const UNTYPED = /\p{Default_Ignorable_Code_Point}|\u0640|(?=\p{Mn})[\u0591-\u074a]|(?<=i)\u0307/gu;
const VARIANTS = { ς: "σ", أ: "ا", إ: "ا", آ: "ا", ٱ: "ا", ی: "ي", ک: "ك", "’": "'" };
const VARIANT = new RegExp(`[${Object.keys(VARIANTS).join("")}]|(?![0-9])\\p{Nd}`, "gu");

/** A text without the differences that a reader would not type: case, width, vowel marks, digits' script. */
function fold(text) {
  return text.normalize("NFKC").toLowerCase().replace(UNTYPED, "").replace(VARIANT, (one) => VARIANTS[one] ?? digitValue(one));
}

/** Unicode keeps each script's digits together, from zero to nine. */
function digitValue(digit) {
  let zero = digit.codePointAt(0);
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
  return (digit.codePointAt(0) - zero) % 10;
}

const query = () => fold(choices.get("search") ?? "").trim();

/** The stretches of a text that the search finds. */
function hits(text) {
  const wanted = query(), found = [], origins = [];
  if (!wanted || !fold(text).includes(wanted)) return found;
  let folded = "";
  for (const { segment, index } of graphemes.segment(text)) {
    folded += fold(segment);
    while (origins.length < folded.length) origins.push([index, index + segment.length]);
  }
  for (let at = folded.indexOf(wanted); at >= 0; at = folded.indexOf(wanted, at + wanted.length)) {
    found.push({ start: origins[at][0], end: origins[at + wanted.length - 1][1], className: "hit" });
  }
  return found;
}

// Users' text.

const RIGHT_TO_LEFT = /(?=\p{L})[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Thaana}\p{sc=Syriac}\p{sc=Nko}\p{sc=Adlam}\p{sc=Rohg}]/gu;
/** What starts or ends in a sign that right-to-left text would mirror, or move to its other end. */
const CODE = new RegExp(
  [
    /<\/?[\w!?][^<>]*>|\[\/?\w+(?:=[!-\\^-~]*)?\]|&#?\w+;/, // Tags and entities.
    /[%$#]?\{+[ -z|~]*\}+|\$\([\w.]+\)|\$\w+\$?/, // Fields in braces, and variables.
    /%%|%[A-Z_]{2,}%|%#@\w+@|%(?:\d+\$|\([\w.-]+\)|<\w+>)?[-+#']*[\d*]*(?:\.[\d*]+)?[A-Za-z@]+|%\d+/, // printf and Qt.
    /\\[A-Za-z]|(?<![^\s(«"'])(?:[:@#./]|--?)[A-Za-z](?:[\w./=-]*\w)?/, // Escapes, names, paths and options.
  ].map((part) => part.source).join("|"),
  "g",
);

const countOf = (text, pattern) => text.match(pattern)?.length ?? 0;

/** Whether most of these texts have right-to-left letters. It stands in for a language that is not named. */
function mostlyRightToLeft(texts) {
  const some = texts.filter(Boolean).slice(0, 500);
  return 2 * some.filter((text) => countOf(text, RIGHT_TO_LEFT)).length > some.length;
}

/** The language decides, unless the text is plainly in another script. dir=auto would go by the first letter. */
function directionOf(text, language, amongRightToLeft) {
  if (data.rightToLeft.includes(language)) return "rtl";
  const own = countOf(text, RIGHT_TO_LEFT);
  if (own && !language && amongRightToLeft) return "rtl";
  return own && (language ? 2 : 3) * own > countOf(text.replace(CODE, ""), /\p{L}/gu) ? "rtl" : "ltr";
}

/**
 * Appends `text[from:to]` to `parent`, with an element around each stretch of each layer. A layer is
 * [tag, stretches]. A stretch is {start, end, className, title} in UTF-16 offsets, and is cut where
 * it crosses the edge of one in an earlier layer.
 */
function appendLayers(parent, text, layers, from = 0, to = text.length) {
  if (from >= to) return parent;
  if (!layers.length) {
    parent.append(text.slice(from, to));
    return parent;
  }
  const [[tag, stretches], ...inner] = layers;
  for (const stretch of stretches) {
    const start = Math.max(from, stretch.start), end = Math.min(to, stretch.end);
    if (start >= end) continue;
    appendLayers(parent, text, inner, from, start);
    const wrapper = appendLayers(element(tag, stretch.className), text, inner, start, end);
    if (stretch.title) wrapper.title = stretch.title;
    if (stretch.number) wrapper.dataset.number = stretch.number;
    parent.append(wrapper);
    from = end;
  }
  return appendLayers(parent, text, inner, from, to);
}

/**
 * Fills `parent` with a text, its `marks` and the search's hits. `codes` are its inline codes. They
 * and its placeholders run left to right. A mark grows to whole graphemes, since a cut inside one
 * breaks Indic shaping.
 */
function fillText(parent, text, { marks = [], codes = [], searched = true } = {}) {
  const byStart = (a, b) => a.start - b.start;
  const clusters = marks.length ? graphemes.segment(text) : null;
  const whole = marks.filter((mark) => mark.start < Math.min(mark.end, text.length)).map((mark) => {
    const last = clusters.containing(Math.min(mark.end, text.length) - 1);
    return { ...mark, start: clusters.containing(mark.start).index, end: last.index + last.segment.length };
  });
  const mixed = parent.dir === "rtl" || countOf(text, RIGHT_TO_LEFT);
  const placeholders = (mixed ? [...text.matchAll(CODE)] : [])
    .map((found) => ({ start: found.index, end: found.index + found[0].length, className: "placeholder" }))
    .filter(({ start, end }) => !codes.some((code) => code.start < end && start < code.end));
  return appendLayers(parent, text, [
    ["bdi", [...codes, ...placeholders].sort(byStart)],
    ["mark", whole.sort(byStart)],
    ["mark", searched ? hits(text) : []],
  ]);
}

/** A user's text as a block, in its own direction. `how` also holds the options of `fillText`. */
function textBlock(text, language, how = {}) {
  const block = element("div", "text");
  if (language) block.lang = language;
  block.dir = directionOf(text, language, how.amongRightToLeft);
  return fillText(block, text, how);
}

/** A few words within a line, such as an id or a reason, which cannot disturb their neighbours. */
function phrase(text, direction = directionOf(text)) {
  return fillText(Object.assign(element("bdi"), { dir: direction }), text);
}

// The list.

/**
 * Fills `root` with a search box, a pager and one page of items, and returns `show(items)`.
 * `render(item)` gives an item's element. Paper takes up to `printSize` items.
 */
function pagedList(root, { render, pageSize, printSize = pageSize }) {
  const search = Object.assign(element("input"), { type: "search", dir: "auto", autocomplete: "off" });
  search.placeholder = search.ariaLabel = "Search the text";
  search.oninput = () => choose({ search: search.value });
  const status = Object.assign(element("span", "muted status"), { role: "status" });
  const list = Object.assign(element("div", "items"), { tabIndex: -1 });
  let items = [], page = 0;

  const turners = [];
  function turner(label, step) {
    const button = element("button", "", label);
    button.onclick = () => {
      choose({ page: page + step + 1 });
      if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
      // The keyboard goes on from the new page's start, not from a button that is out of sight or off.
      if (button.disabled || below.contains(button)) list.focus({ preventScroll: true });
    };
    turners.push([button, step]);
    return button;
  }

  function fill(size = pageSize) {
    const first = items.length <= size ? 0 : page * pageSize, shown = items.slice(first, first + size);
    list.replaceChildren(...shown.map((item) => element("div", "item", render(item))));
    const [from, to, of] = [first + 1, first + shown.length, items.length].map(thousands);
    status.textContent = items.length ? `${from}–${to} of ${of}` : "No segment matches.";
    for (const [button, step] of turners) {
      button.disabled = page + step < 0 || (page + step) * pageSize >= items.length;
    }
    below.hidden = items.length <= pageSize;
  }

  const above = element("div", "pager", search, status, turner("Previous", -1), turner("Next", 1));
  const below = element("div", "pager", turner("Previous", -1), turner("Next", 1));
  root.append(above, list, below);
  addEventListener("beforeprint", () => fill(printSize));
  addEventListener("afterprint", () => fill());
  return (found) => {
    items = found;
    const asked = parseInt(choices.get("page")) || 1;
    page = Math.max(0, Math.min(asked, Math.ceil(items.length / pageSize)) - 1);
    // Setting it to what it holds would move the caret, and end an input method's composition.
    if (search.value !== (choices.get("search") ?? "")) search.value = choices.get("search") ?? "";
    fill();
  };
}
