// Zoom and search in a flame graph file. Positions are percentages of the whole.

const ROUNDING = 0.001;
/** The share of the width under which a label would be a stray letter. */
const NARROW = 0.02;
const searchButton = document.getElementById("search");
const boxes = Array.from(document.getElementById("frames").children, (element) => {
  const [x, y, width] = ["x", "y", "width"].map((name) => Number.parseFloat(element.getAttribute(name)));
  const name = element.firstChild.textContent.replace(/ \([^(]*$/, "").toLowerCase();
  return { element, x, y, width, name };
});

function zoomTo(focus) {
  for (const box of boxes) {
    const start = Math.max(box.x, focus.x);
    const overlap = Math.min(box.x + box.width, focus.x + focus.width) - start;
    box.element.style.display = overlap > ROUNDING ? "" : "none";
    box.element.classList.toggle("narrow", overlap < NARROW * focus.width);
    box.element.style.opacity = box.y < focus.y ? 0.5 : "";
    box.element.setAttribute("x", `${(100 * (start - focus.x)) / focus.width}%`);
    box.element.setAttribute("width", `${(100 * Math.max(overlap, 0)) / focus.width}%`);
  }
}

function search(query) {
  let [share, covered] = [0, 0];
  for (const box of boxes.toSorted((a, b) => a.x - b.x)) {
    const found = query !== "" && box.name.includes(query.toLowerCase());
    box.element.classList.toggle("match", found);
    if (!found || box.x + box.width <= covered) continue;
    share += box.x + box.width - Math.max(box.x, covered);
    covered = box.x + box.width;
  }
  searchButton.textContent = query ? `${query}: ${share.toFixed(1)}%` : "Search";
}

for (const box of boxes) box.element.onclick = () => zoomTo(box);
searchButton.onclick = () => search(prompt("Search functions") ?? "");
addEventListener("keydown", ({ key }) => {
  if (key === "/") searchButton.onclick();
  if (key === "Escape") zoomTo(boxes[0]);
});
document.documentElement.setAttribute("width", "100%");
zoomTo(boxes[0]);
search("");
