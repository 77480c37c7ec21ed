// Draws a call tree as a flame graph, root on top, and answers the mouse and the keyboard.

import { crateNote, el, hideTooltip, noteOn, showTooltip } from "./dom.js";
import { amount, percent } from "./units.js";

const ROW = 20;
const PADDING = 5;
const DEPENDENCY_SHADES = ["dependency", "dependency-2", "dependency-3"];
const COLOURS = [
  ...DEPENDENCY_SHADES,
  "own",
  "std",
  "system",
  "grew",
  "shrank",
  "match",
  "ink",
  "accent",
  "wash",
];

/** Shades of one colour show where a call crosses from one dependency into another. */
function colourOf({ fn, value, tree }) {
  if (tree.selection.type.change && value) return value > 0 ? "grew" : "shrank";
  if (tree.selection.type.change) return "wash";
  if (fn?.origin !== "dependency") return fn?.origin ?? "wash";
  const hash = Array.from(fn.crate).reduce((sum, letter) => sum + letter.codePointAt(0), 0);
  return DEPENDENCY_SHADES[hash % DEPENDENCY_SHADES.length];
}

export class Flame {
  #rows = [];
  #cursor = null;
  #shown = null;

  /** `onZoom` gets the node that the user picked. */
  constructor(onZoom) {
    this.onZoom = onZoom;
    this.canvas = el("canvas", {
      onmousemove: (event) => this.#hover(event),
      onmouseleave: hideTooltip,
      onclick: (event) => this.#zoom(this.#nodeUnder(event)),
    });
    this.sheet = el("div", {}, this.canvas);
    this.element = el(
      "div.flame",
      {
        tabindex: 0,
        role: "application",
        "aria-label": "Flame graph. Arrow keys move, Enter zooms.",
        onscroll: () => this.#draw(),
        onkeydown: (event) => this.#press(event),
        onfocus: () => this.#draw(),
        onblur: () => this.#draw(),
      },
      this.sheet,
    );
    this.caption = el("p.caption", { "aria-live": "polite" });
    addEventListener("resize", () => this.element.isConnected && this.show(this.#shown));
  }

  /** Draws `tree` zoomed to `focus`. `matches` flags the functions that a search found. */
  show(shown) {
    const moved = shown.focus !== this.#shown?.focus;
    this.#shown = shown;
    this.#rows = shown.tree.layOut(shown.focus, this.element.clientWidth);
    this.sheet.style.height = `${this.#rows.length * ROW}px`;
    if (moved) this.#moveTo(shown.focus);
    this.#draw();
  }

  #describe(node) {
    const { type, total } = this.#shown.tree.selection;
    return `${amount(node.value, type.unit)} · ${percent(node.value, total)}`;
  }

  #nodeUnder({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.element.scrollTop) / ROW)];
    return row?.find((box) => box.x <= offsetX && offsetX < box.x + box.width)?.node;
  }

  #hover(event) {
    const node = this.#nodeUnder(event);
    this.canvas.style.cursor = node ? "pointer" : "";
    if (!node?.fn) return hideTooltip();
    const { focus } = this.#shown;
    const ofZoom = focus.parent && node.depth > focus.depth;
    showTooltip(
      event,
      el("b", {}, this.#describe(node), ofZoom && ` · ${percent(node.weight, focus.weight)} of the zoom`),
      el("code", {}, node.fn.name),
      el("small", {}, noteOn(node.fn)),
    );
  }

  #zoom(node) {
    hideTooltip();
    if (node) this.onZoom(node);
  }

  #press(event) {
    const row = this.#rows[this.#cursor.depth] ?? [];
    const at = row.findIndex((box) => box.node === this.#cursor);
    const below = this.#rows[this.#cursor.depth + 1]?.find((box) => box.node.parent === this.#cursor);
    const targets = {
      ArrowLeft: row[at - 1]?.node,
      ArrowRight: row[at + 1]?.node,
      ArrowUp: this.#cursor.parent,
      ArrowDown: below?.node,
    };
    if (event.altKey) return;
    if (event.key === "Enter") return this.#zoom(this.#cursor);
    if (!(event.key in targets)) return;
    event.preventDefault();
    this.#moveTo(targets[event.key] ?? this.#cursor);
    this.#draw();
  }

  #moveTo(node) {
    this.#cursor = node;
    this.caption.replaceChildren(el("b", {}, this.#describe(node)), el("code", {}, node.fn?.name ?? "all"));
    const { scrollTop, clientHeight } = this.element;
    const top = node.depth * ROW;
    if (top < scrollTop || top + 4 * ROW > scrollTop + clientHeight) this.element.scrollTop = top - 3 * ROW;
  }

  /** Only the rows in view are on the canvas, which could not be as tall as a deep recursion. */
  #draw() {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    this.canvas.width = clientWidth * devicePixelRatio;
    this.canvas.height = clientHeight * devicePixelRatio;
    this.canvas.style.cssText = `width: ${clientWidth}px; height: ${clientHeight}px`;
    const style = getComputedStyle(this.element);
    const colours = Object.fromEntries(COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${style.fontFamily}`;
    context.textBaseline = "middle";
    const last = Math.min(this.#rows.length, (scrollTop + clientHeight) / ROW);
    for (let depth = Math.floor(scrollTop / ROW); depth < last; depth++) {
      for (const box of this.#rows[depth] ?? [])
        this.#drawBox(context, colours, box, depth * ROW - scrollTop);
    }
  }

  #drawBox(context, colours, { node, x, width }, y) {
    const { focus, matches } = this.#shown;
    const found = matches?.[node.id];
    const faded = !found && (matches || node.depth < focus.depth);
    context.globalAlpha = faded ? 0.4 : 1;
    context.fillStyle = colours[found ? "match" : colourOf(node)];
    context.fillRect(x, y, width > 2 ? width - 1 : width * 0.7, ROW - 1);
    context.globalAlpha = faded ? 0.7 : 1;
    context.fillStyle = colours.ink;
    if (width > 28) this.#drawLabel(context, node, x + PADDING, y + ROW / 2, width - 2 * PADDING);
    if (node === this.#cursor && this.element.matches(":focus-visible")) {
      context.globalAlpha = 1;
      context.strokeStyle = colours.accent;
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW - 3);
    }
  }

  #drawLabel(context, node, x, y, room) {
    const widthOf = (text) => context.measureText(text).width;
    let label = node.fn?.short ?? "all";
    const figures = this.#describe(node);
    const spare = room - widthOf(label) - widthOf(figures);
    // Where both don't fit, a method's own name says more than its type's.
    if (widthOf(label) > room) label = label.replace(/^[^:<]*::(?!\{)/, "");
    if (widthOf(label) > room) {
      let length = Math.ceil((label.length * room) / widthOf(label));
      while (length > 0 && widthOf(`${label.slice(0, length)}…`) > room) length--;
      label = `${label.slice(0, length)}…`;
    }
    context.fillText(label, x, y);
    if (spare < 24) return;
    context.globalAlpha *= 0.7;
    context.fillText(figures, x + room - widthOf(figures), y);
    const crate = node.fn ? crateNote(node.fn) : "";
    if (widthOf(crate) + 24 < spare) context.fillText(crate, x + widthOf(label) + PADDING, y);
  }
}
