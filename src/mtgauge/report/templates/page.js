const data = JSON.parse(document.getElementById("data").textContent);

/** An element. Children that are strings become text, never markup; null and false are dropped. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Thaana}\p{sc=Syriac}\p{sc=Nko}\p{sc=Adlam}]/gu;
const graphemes = new Intl.Segmenter(undefined, { granularity: "grapheme" });

/**
 * A user's text as a block, in its own direction. `marks` are {start, end, className, title} in
 * UTF-16 offsets. Each grows to whole graphemes, since a cut inside one breaks Indic shaping.
 */
function textBlock(text, language, marks = []) {
  const block = element("div", "text");
  if (language) block.lang = language;
  // dir=auto goes by the first letter, which in an Arabic sentence is often a Latin name's.
  const letters = text.replace(/<[^<>]*>/g, "").match(/\p{L}/gu) ?? [];
  block.dir = 3 * (text.match(RIGHT_TO_LEFT) ?? []).length > letters.length ? "rtl" : "ltr";
  const clusters = marks.length ? graphemes.segment(text) : null;
  let done = 0;
  for (const mark of marks.toSorted((a, b) => a.start - b.start)) {
    const last = clusters.containing(Math.min(mark.end, text.length) - 1);
    if (!last || mark.start >= Math.min(mark.end, text.length)) continue;
    const start = Math.max(done, clusters.containing(mark.start).index);
    const end = last.index + last.segment.length;
    if (start >= end) continue;
    const marked = element("mark", mark.className, text.slice(start, end));
    if (mark.title) marked.title = mark.title;
    block.append(text.slice(done, start), marked);
    done = end;
  }
  block.append(text.slice(done));
  return block;
}

/**
 * Fills `root` with a search box, a pager and one page of items, and returns `show(items)`.
 * `render(item)` gives an item's element, and `searchText(item)` the text that a search reads.
 */
function pagedList(root, { render, searchText, pageSize = 25 }) {
  const search = element("input");
  search.type = "search";
  search.placeholder = search.ariaLabel = "Search the text";
  search.dir = "auto";
  const status = element("span", "muted status");
  status.role = "status";
  const list = element("div", "items");
  const fold = (text) => text.normalize("NFC").toLowerCase();
  let all = [], folded = null, found = [], page = 0;

  const turners = [];
  function turner(label, step) {
    const button = element("button", "", label);
    button.onclick = () => {
      page += step;
      draw();
      if (root.getBoundingClientRect().top < 0) root.scrollIntoView();
    };
    turners.push([button, step]);
    return button;
  }

  function draw() {
    const first = page * pageSize, shown = found.slice(first, first + pageSize);
    list.replaceChildren(...shown.map((item) => element("div", "item", render(item))));
    const [from, to, of] = [first + 1, first + shown.length, found.length].map((n) => n.toLocaleString("en"));
    status.textContent = found.length ? `${from}–${to} of ${of}` : "No segment matches.";
    for (const [button, step] of turners) {
      button.disabled = page + step < 0 || (page + step) * pageSize >= found.length;
    }
    below.hidden = found.length <= pageSize;
  }

  function filter() {
    const query = fold(search.value.trim());
    if (query) folded ??= all.map((item) => fold(searchText(item)));
    found = query ? all.filter((_, index) => folded[index].includes(query)) : all;
    page = 0;
    draw();
  }

  search.oninput = filter;
  const above = element("div", "pager", search, status, turner("Previous", -1), turner("Next", 1));
  const below = element("div", "pager", turner("Previous", -1), turner("Next", 1));
  root.append(above, list, below);
  return (items) => {
    [all, folded] = [items, null];
    filter();
  };
}
