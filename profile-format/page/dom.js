// Builds elements. Text only ever becomes text nodes: nothing on the page is parsed as markup.

const SVG_TAGS = new Set(["svg", "path", "line"]);

/** An element such as `el("td.number", { title }, "12")`. Properties named `on...` are listeners. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** A dependency's crate, where its short name doesn't tell. */
export const crateNote = (fn) =>
  fn.origin === "dependency" && !fn.short.startsWith(`${fn.crate}::`) ? fn.crate : "";

/** A function's short name after the colour of its origin, with the full name on hover. */
export function nameOf(fn) {
  const crate = crateNote(fn) && el("small", {}, ` ${fn.crate}`);
  return el("span.name", { title: fn.name }, el(`i.swatch.${fn.origin}`), fn.short, crate);
}

const STAND_INS = new Map([
  ["[profiler]", "The profiler's own work, which an unprofiled run doesn't have"],
  ["[unsampled]", "CPU time that the clocks counted and no sample saw"],
  ["[truncated]", "The rest of a stack that could not be followed to its root"],
  ["[recursion]", "Repeated frames, left out to save memory"],
  ["[frames omitted]", "The middle of a deep stack, left out to save memory"],
  ["[other]", "Stacks that there was no room to keep apart"],
  ["[no release seen]", "Waits that ended by a timeout, or by a release that no hook saw"],
]);

/** A function's source file, or what a frame stands for if it is no function. */
export const noteOn = (fn) => STAND_INS.get(fn.name) ?? fn.file;

/** The style of a `.bar` element that is filled to `part` of `total`. */
export function filled(part, total) {
  return `--share: ${total ? Math.min(100, Math.abs((100 * part) / total)) : 0}%`;
}

export function showTooltip(event, ...children) {
  const tooltip = document.getElementById("tooltip");
  tooltip.replaceChildren(...children.filter(Boolean));
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const left = Math.min(event.clientX + 14, document.documentElement.clientWidth - offsetWidth - 8);
  const below = event.clientY + 18;
  const top = below + offsetHeight > innerHeight ? event.clientY - offsetHeight - 10 : below;
  tooltip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
}

export function hideTooltip() {
  document.getElementById("tooltip").hidden = true;
}
