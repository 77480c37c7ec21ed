// A table that sorts by the column whose heading is clicked.

import { el } from "./dom.js";
import { change, setting } from "./state.js";
import { amount } from "./units.js";

const MAX_ROWS = 300;

/**
 * Each column is `{ id, title, hint, key(row), cell(row) }`. Numbers sort largest first and text
 * from A; the setting `sort` holds a column's id, after a `-` for the other way round.
 */
export function sortedTable({ columns, rows, sortBy, rowAttributes = () => ({}) }) {
  const reversed = setting("sort").startsWith("-");
  const wanted = setting("sort").replace(/^-/, "");
  const column = columns.find(({ id }) => id === wanted) ?? columns.find(({ id }) => id === sortBy);
  const isText = typeof (rows[0] && column.key(rows[0])) === "string";
  const compare = isText ? new Intl.Collator().compare : (a, b) => Math.abs(b) - Math.abs(a);
  const sorted = rows.toSorted((a, b) => compare(column.key(a), column.key(b)) * (reversed ? -1 : 1));

  const heading = ({ id, title, hint = "" }) => {
    const order = id === column.id && (isText !== reversed ? "ascending" : "descending");
    const onclick = () => change({ sort: order && !reversed ? `-${id}` : id }, { minor: true });
    return el("th", { "aria-sort": order }, el("button", { id: `sort-${id}`, title: hint, onclick }, title));
  };
  const line = (row) =>
    el(
      "tr",
      rowAttributes(row),
      columns.map(({ cell }) => cell(row)),
    );
  const left = sorted.length - MAX_ROWS;
  return el(
    "table",
    {},
    left > 0 && el("caption", {}, `${amount(left)} more rows`),
    el("thead", {}, el("tr", {}, columns.map(heading))),
    el("tbody", {}, sorted.slice(0, MAX_ROWS).map(line)),
  );
}
