"""What a person sees of an element, as JavaScript functions for either browser."""

LEFT_TO_RIGHT = r"""(block) => {
  const seen = [], walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    for (let at = 0; at < node.length; at++) {
      const range = new Range();
      range.setStart(node, at);
      range.setEnd(node, at + 1);
      const box = [...range.getClientRects()].find((own) => own.width);
      if (box) seen.push([box.left, node.data[at]]);
    }
  }
  return seen.sort((a, b) => a[0] - b[0]).map(([, character]) => character).join("");
}"""
"""The characters of one line, in the order in which they are drawn."""

IN_VIEW = """(element) => {
  const { left, right, top, bottom, width, height } = element.getBoundingClientRect();
  const inside = left >= -1 && top >= -1 && right <= innerWidth + 1 && bottom <= innerHeight + 1;
  return element.checkVisibility() && width > 0 && height > 0 && inside;
}"""

CUT_OFF = """(root) => [...root.querySelectorAll("html, main, .card, td, th")]
  .filter((part) => part.checkVisibility() && part.scrollWidth > part.clientWidth + 2)
  .map((part) => part.outerHTML.slice(0, 100))"""
"""The parts whose content is wider than they are."""

CONTRAST = """(element) => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  const luminance = (...colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = [];
  for (let at = element; at; at = at.parentElement) {
    behind.unshift(getComputedStyle(at).backgroundColor);
  }
  const ratio = luminance(...behind) / luminance(getComputedStyle(element).color);
  return Math.max(ratio, 1 / ratio);
}"""
"""The ratio of WCAG 2, between its text and all that lies behind it."""

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 780}
