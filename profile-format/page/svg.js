// Zoom and search in a flame graph file. Positions are percentages of the whole.

import { searchTerms } from "./search.js";

const ROUNDING = 0.001;
/** The share of the width under which a label would be a stray letter. */
const NARROW = 0.02;
/** A generous width of a letter, in pixels. Figures are shown whole or not at all. */
const LETTER = 7.5;
const [searchButton, resetButton] = ["search", "reset"].map((id) => document.getElementById(id));
const boxes = Array.from(document.getElementById("frames").children, (element) => {
  const [x, y, width] = ["x", "y", "width"].map((name) => Number.parseFloat(element.getAttribute(name)));
  const [title, , label] = element.children;
  const [, name, figures] = title.textContent.match(/^(.*) \(([^(]*)\)$/);
  const short = label.textContent;
  return { element, x, y, width, label, short, figures, names: `${name}\n${short}`.toLowerCase() };
});

function zoomTo(focus) {
  const pixels = document.documentElement.getBoundingClientRect().width;
  resetButton.textContent = focus === boxes[0] ? "Click a frame to zoom" : "Reset zoom";
  resetButton.classList.toggle("button", focus !== boxes[0]);
  for (const box of boxes) {
    const start = Math.max(box.x, focus.x);
    const overlap = Math.min(box.x + box.width, focus.x + focus.width) - start;
    box.element.style.display = overlap > ROUNDING ? "" : "none";
    box.element.classList.toggle("narrow", overlap < NARROW * focus.width);
    box.element.style.opacity = box.y < focus.y ? 0.5 : "";
    box.element.setAttribute("x", `${(100 * (start - focus.x)) / focus.width}%`);
    box.element.setAttribute("width", `${(100 * Math.max(overlap, 0)) / focus.width}%`);
    const whole = `${box.short} · ${box.figures}`;
    const text = whole.length * LETTER < (pixels * overlap) / focus.width ? whole : box.short;
    if (box.label.textContent !== text) box.label.textContent = text;
  }
}

function search(query) {
  const terms = searchTerms(query);
  let [share, covered] = [0, 0];
  for (const box of boxes.toSorted((a, b) => a.x - b.x)) {
    const found = box !== boxes[0] && terms.some((term) => box.names.includes(term));
    box.element.classList.toggle("match", found);
    if (!found || box.x + box.width <= covered) continue;
    share += box.x + box.width - Math.max(box.x, covered);
    covered = box.x + box.width;
  }
  const result = share ? `${share.toFixed(1)}%` : "in no frame that is drawn";
  searchButton.textContent = terms.length ? `${query}: ${result}` : "Search";
}

for (const box of boxes) box.element.onclick = () => zoomTo(box);
searchButton.onclick = () => search(prompt("Search functions") ?? "");
resetButton.onclick = () => zoomTo(boxes[0]);
addEventListener("keydown", ({ key }) => {
  if (key === "/") searchButton.onclick();
  if (key === "Escape") resetButton.onclick();
});
document.documentElement.setAttribute("width", "100%");
zoomTo(boxes[0]);
search("");
