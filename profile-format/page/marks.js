// The `time` table.

import { el, filled } from "./dom.js";
import { sortedTable } from "./table.js";
import { amount } from "./units.js";

const MARK_COLUMNS = [
  { id: "calls", title: "Calls" },
  {
    id: "unfinished",
    title: "Unfinished",
    hint: "Calls that had not ended; what they had used so far is counted",
  },
  { id: "total_ns", title: "Total", unit: "nanoseconds", hint: "Elapsed time; a recursive call counts once" },
  {
    id: "busy_ns",
    title: "Busy",
    unit: "nanoseconds",
    hint: "Time spent running: less than the total for futures",
  },
  { id: "mean_ns", title: "Mean", unit: "nanoseconds" },
  { id: "p50_ns", title: "p50", unit: "nanoseconds" },
  { id: "p95_ns", title: "p95", unit: "nanoseconds" },
  { id: "p99_ns", title: "p99", unit: "nanoseconds" },
  { id: "max_ns", title: "Max", unit: "nanoseconds" },
  { id: "allocs", title: "Allocations" },
  { id: "alloc_bytes", title: "Allocated", unit: "bytes" },
];

export class MarksView {
  element = el("section.marks.panel");

  constructor(marks) {
    this.marks = marks;
  }

  update() {
    const figure = (column) => {
      const most = this.marks.reduce((largest, mark) => Math.max(largest, mark[column.id]), 0);
      const cell = (mark) => {
        const about = mark.estimated && column.unit === "nanoseconds" && "~";
        return el(
          "td.number.bar",
          { style: filled(mark[column.id], most) },
          about,
          amount(mark[column.id], column.unit),
        );
      };
      return { ...column, key: (mark) => mark[column.id], cell };
    };
    const name = {
      id: "name",
      title: "Mark",
      key: (mark) => mark.name,
      cell: (mark) => el("td", { title: mark.name }, mark.name),
    };
    const isOpen = this.marks.some((mark) => mark.unfinished);
    const columns = MARK_COLUMNS.filter((column) => isOpen || column.id !== "unfinished");
    const note = "~ marks an estimate: the mark ran so often that only a sample of its calls was timed.";
    this.element.replaceChildren(
      sortedTable({ columns: [...columns.map(figure), name], rows: this.marks, sortBy: "total_ns" }),
      this.marks.some((mark) => mark.estimated) ? el("footer", {}, note) : "",
    );
  }
}
