// The table of functions, and beside it the callers, callees and lines of the chosen one.

import { el, filled, nameOf, noteOn } from "./dom.js";
import { change } from "./state.js";
import { sumAround } from "./sums.js";
import { sortedTable } from "./table.js";
import { amount, percent } from "./units.js";

const MAX_NEIGHBOURS = 8;

const MEASURES = [
  { id: "self", title: "Self", hint: "In the function itself" },
  {
    id: "withStd",
    title: "Self + std",
    hint: "In the function, and in the standard and C libraries on its behalf",
  },
  { id: "total", title: "Total", hint: "In the function and everything that it calls" },
];

const choose = (fn) => change({ fn: fn.name }, { minor: true });

function shareCell(value, total, unit) {
  if (!value) return el("td.number");
  const attributes = { style: filled(value, total), title: `${amount(value)} ${unit}` };
  return el("td.number.bar", attributes, amount(value, unit), el("small", {}, percent(value, total)));
}

export function functionTable({ type, total }, rows, chosen) {
  const measure = (column) => ({
    ...column,
    key: (row) => row[column.id],
    cell: (row) => shareCell(row[column.id], total, type.unit),
  });
  const name = {
    id: "name",
    title: "Function",
    key: (row) => row.fn.short,
    cell: (row) => el("td", {}, el("button", { id: `function-${row.id}` }, nameOf(row.fn))),
  };
  return sortedTable({
    columns: [...MEASURES.map(measure), name],
    rows: rows.toSorted((a, b) => Math.abs(b.total) - Math.abs(a.total)),
    sortBy: "withStd",
    rowAttributes: (row) => ({ "aria-selected": String(row === chosen), onclick: () => choose(row.fn) }),
  });
}

export function functionDetails(selection, row) {
  const { functions, all } = selection.profile;
  // Only the whole stacks tell the truth about a function that is folded away in some of them.
  const folds = row.fn.goBetween || row.fn.scaffolding || !row.shown;
  const { callers, callees, lines } = sumAround(folds ? { ...selection, stacks: all } : selection, row.id);
  const list = (title, sums, describe) => {
    if (!sums.length) return null;
    const line = ([key, value]) =>
      el("tr", {}, shareCell(value, Math.abs(row.total), selection.type.unit), el("td", {}, describe(key)));
    const left = sums.length - MAX_NEIGHBOURS;
    return el(
      "section",
      { "aria-label": title },
      el("h3", {}, title),
      el(
        "table",
        {},
        left > 0 && el("caption", {}, `${amount(left)} more`),
        sums.slice(0, MAX_NEIGHBOURS).map(line),
      ),
    );
  };
  const link = (id) => el("button", { onclick: () => choose(functions[id]) }, nameOf(functions[id]));
  const file = row.fn.file.split(/[/\\]/).slice(-2).join("/");
  return el(
    "div",
    {},
    el("h2", {}, nameOf(row.fn)),
    row.fn.name !== row.fn.short && el("code", {}, row.fn.name),
    el("small", {}, noteOn(row.fn)),
    list("Hottest lines", lines, (line) =>
      el("span.place", {}, el("span.name", {}, file), el("span", {}, `:${line}`)),
    ),
    list("Callers", callers, link),
    list("Callees", callees, link),
  );
}
