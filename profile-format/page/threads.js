// Every thread of a `threads` profile, with its labels and its stack.

import { el, nameOf } from "./dom.js";

const MAX_THREADS = 500;

export function threadList({ profile, type, stacks: { starts, fns, lines }, samples }) {
  const thread = (sample) => {
    const frames = [];
    for (let at = starts[sample + 1] - 1; at >= starts[sample]; at--) {
      const fn = profile.functions[fns[at]];
      frames.push(el("li", {}, nameOf(fn), lines[at] > 0 && el("small", {}, `${fn.file}:${lines[at]}`)));
    }
    const labels = profile.labelSets[profile.labels[sample]];
    const name = labels.find(([key]) => key === "thread")?.[1];
    const others = labels.filter(([key]) => key !== "thread").map(([key, value]) => `${key}: ${value}`);
    const count = type.values[sample];
    return el(
      "details",
      { open: samples.length <= 8 },
      el("summary", {}, el("b", {}, count > 1 && `${count} × `, name), el("small", {}, others.join(" · "))),
      el("ol", {}, frames),
    );
  };
  const left = samples.length - MAX_THREADS;
  const more = left > 0 && el("small", {}, `${left} more: filter to see them`);
  return el("section.threads.panel", {}, samples.slice(0, MAX_THREADS).map(thread), more);
}
