// Memory over time. Each point is `[nanoseconds, live bytes, resident bytes]`.

import { el, hideTooltip, showTooltip } from "./dom.js";
import { amount } from "./units.js";

const SERIES = [
  { column: 2, colour: "dependency", title: "resident" },
  { column: 1, colour: "own", title: "live heap" },
];
const QUARTERS = [0, 0.25, 0.5, 0.75, 1];

export const peakOf = (points, column) => Math.max(...points.map((point) => point[column]));

/** The top of the scale: a round number of bytes that divides by four. */
function ceilingOf(points) {
  const peak = Math.max(peakOf(points, 1), peakOf(points, 2), 1024);
  const step = 2 ** Math.floor(Math.log2(peak) - 2);
  return Math.ceil(peak / step) * step;
}

/** Both series, stretched to whatever size the style sheet gives. */
export function memoryChart(points, gridLines = []) {
  const [end, ceiling] = [points.at(-1)[0] || 1, ceilingOf(points)];
  const series = ({ column, colour }) => {
    const line = points
      .map((point) => `${(100 * point[0]) / end},${100 - (100 * point[column]) / ceiling}`)
      .join(" ");
    return [
      el(`path.area.${colour}`, { d: `M0,100 ${line} V100` }),
      el(`path.edge.${colour}`, { d: `M${line}` }),
    ];
  };
  const grid = gridLines.map((share) => el("line", { x2: 100, y1: 100 * share, y2: 100 * share }));
  const attributes = {
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Memory over time",
  };
  return el("svg.chart", attributes, grid, SERIES.flatMap(series));
}

export class MemoryView {
  constructor(points) {
    const [end, ceiling] = [points.at(-1)[0], ceilingOf(points)];
    const reading = (point, { column, colour, title }) =>
      el("span", {}, el(`i.swatch.${colour}`), `${title} ${amount(point[column], "bytes")}`);
    const chart = memoryChart(points, QUARTERS);
    chart.onmouseleave = hideTooltip;
    chart.onmousemove = (event) => {
      const { left, width } = chart.getBoundingClientRect();
      const point = points.findLast(([at]) => at <= (end * (event.clientX - left)) / width) ?? points[0];
      showTooltip(
        event,
        el("b", {}, amount(point[0], "nanoseconds")),
        ...SERIES.map((each) => reading(point, each)),
      );
    };
    const ticks = (most, unit) => QUARTERS.map((share) => el("small", {}, amount(most * share, unit)));
    const peaks = [0, peakOf(points, 1), peakOf(points, 2)];
    this.element = el(
      "section.memory.panel",
      {},
      el("div.sizes", {}, ticks(ceiling, "bytes")),
      chart,
      el("div.times", {}, ticks(end, "nanoseconds")),
      el(
        "p.legend",
        {},
        "At most:",
        SERIES.map((each) => reading(peaks, each)),
      ),
    );
  }

  update() {}
}
