// Sums over a selection: some samples of one profile, one sample type, and one choice of frames.

import { searchTerms } from "./search.js";

/**
 * @typedef {object} Selection
 * @property {import("./profile").Profile} profile
 * @property {{ name: string, unit: string, values: number[] }} type
 * @property {import("./profile").Stacks} stacks
 * @property {number[]} samples
 * @property {number} total
 */

/**
 * A row for each function: its value as the leaf, as the site, as either, and anywhere on the
 * stack, and whether any of its frames is `shown`. The total counts folded frames too.
 */
export function sumFunctions({ profile, type, stacks: { starts, fns }, samples }) {
  const { all, functions } = profile;
  const [self, site, withStd, total, shown] = [0, 1, 2, 3, 4].map(() => new Float64Array(functions.length));
  const lastSample = new Int32Array(functions.length).fill(-1);
  for (const sample of samples) {
    const root = starts[sample];
    const limit = starts[sample + 1];
    const value = type.values[sample];
    if (root === limit) continue;
    const [leaf, caller] = [fns[limit - 1], fns[profile.site(fns, root, limit)]];
    self[leaf] += value;
    site[caller] += value;
    withStd[caller] += value;
    if (leaf !== caller) withStd[leaf] += value;
    for (let at = root; at < limit; at++) shown[fns[at]] = 1;
    for (let at = all.starts[sample]; at < all.starts[sample + 1]; at++) {
      if (lastSample[all.fns[at]] === sample) continue;
      lastSample[all.fns[at]] = sample;
      total[all.fns[at]] += value;
    }
  }
  const row = (fn, id) => ({
    id,
    fn,
    self: self[id],
    site: site[id],
    withStd: withStd[id],
    total: total[id],
    shown: shown[id],
  });
  return functions.map(row).filter(({ id }) => lastSample[id] >= 0);
}

/** The callers, callees and lines of function `id`, each as `[key, value]`, the largest first. */
export function sumAround({ type, stacks: { starts, fns, lines }, samples }, id) {
  const [callers, callees, byLine] = [new Map(), new Map(), new Map()];
  // A recursive function is on a stack many times, but each sample counts once for each key.
  const add = (sums, key, sample) => {
    const sum = sums.get(key) ?? { value: 0, sample: -1 };
    if (sum.sample !== sample) sums.set(key, { value: sum.value + type.values[sample], sample });
  };
  for (const sample of samples) {
    const [root, limit] = [starts[sample], starts[sample + 1]];
    for (let at = root; at < limit; at++) {
      if (fns[at] !== id) continue;
      if (at > root) add(callers, fns[at - 1], sample);
      if (at + 1 < limit) add(callees, fns[at + 1], sample);
      if (lines[at]) add(byLine, lines[at], sample);
    }
  }
  const ranked = (sums) =>
    Array.from(sums, ([key, { value }]) => [key, value]).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  return { callers: ranked(callers), callees: ranked(callees), lines: ranked(byLine) };
}

/**
 * Which functions match a search, the value of the samples that pass through any of them, and
 * whether some of those do so only in frames that are folded away.
 */
export function sumMatches({ profile, type, stacks, samples }, query) {
  const terms = searchTerms(query);
  if (!terms.length) return null;
  const matches = Uint8Array.from(profile.functions, (fn) => {
    const names = `${fn.name}\n${fn.short}`.toLowerCase();
    return terms.some((term) => names.includes(term));
  });
  const isIn = ({ starts, fns }, sample) => {
    for (let at = starts[sample]; at < starts[sample + 1]; at++) if (matches[fns[at]]) return true;
    return false;
  };
  const found = samples.filter((sample) => isIn(profile.all, sample));
  const value = found.reduce((sum, sample) => sum + type.values[sample], 0);
  return { matches, value, partlyFolded: found.some((sample) => !isIn(stacks, sample)) };
}
