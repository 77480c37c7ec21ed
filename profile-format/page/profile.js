// One profile: unpacks the stacks that `src/html/stacks.rs` packed, and picks samples.

import { fold } from "./fold.js";

/**
 * Stacks end to end, root first: stack `i` spans `starts[i]` to `starts[i + 1]` of the other two.
 * @typedef {{ starts: Int32Array, fns: Int32Array, lines: Int32Array }} Stacks
 */

/** Calls `visit` with the locations of each sample in turn, root first. */
function unpack({ stacks: packed, locations }, visit) {
  const callees = Array.from({ length: locations.length + 1 }, () => []);
  const path = [];
  for (let at = 0, sample = 0; at < packed.length; sample++) {
    path.length = packed[at++];
    for (let added = packed[at++]; added > 0; added--) {
      const known = callees[path.length ? path[path.length - 1] + 1 : 0];
      const rank = Math.min(packed[at], known.length);
      if (rank === known.length) known.push(packed[at] - rank);
      at++;
      path.push(known[rank]);
    }
    visit(path, sample);
  }
}

/** @returns {Stacks} */
function expand(data) {
  const starts = new Int32Array(data.labels.length + 1);
  unpack(data, (path, sample) => {
    let end = starts[sample];
    for (let i = 0; i < path.length; i++) end += data.locations[path[i]].length >> 1;
    starts[sample + 1] = end;
  });
  const fns = new Int32Array(starts.at(-1));
  const lines = new Int32Array(fns.length);
  let at = 0;
  unpack(data, (path) => {
    for (let i = 0; i < path.length; i++) {
      const places = data.locations[path[i]];
      for (let place = 0; place < places.length; place += 2, at++) {
        fns[at] = places[place];
        lines[at] = places[place + 1];
      }
    }
  });
  return { starts, fns, lines };
}

/** What a sample without a label has as that label's value. */
const NO_VALUE = "(none)";

function valuesOf(set, key) {
  const values = set.filter((label) => label[0] === key && label[1]).map(([, value]) => value);
  return values.length ? values : [NO_VALUE];
}

export class Profile {
  #folded = new Map();

  constructor(data) {
    Object.assign(this, data);
    this.types = data.types.map((type, index) => ({ ...type, values: data.values[index] }));
    this.labelKeys = [...new Set(data.labelSets.flat().map(([key]) => key))];
    this.all = expand(data);
    this.goBetween = Uint8Array.from(data.functions, (fn) => fn.goBetween);
  }

  /** The sample type called `name`, or else the one that the profile opens on. */
  type(name) {
    return this.types.find((type) => type.name === name) ?? this.types[this.opensOn];
  }

  /** Where in a stack its cost arose: the innermost frame outside std, or failing that the leaf. */
  site(fns, root, limit) {
    for (let at = limit - 1; at >= root; at--) if (!this.goBetween[fns[at]]) return at;
    return limit - 1;
  }

  /** The stacks under one of the choices of frames. */
  stacksFor(choice) {
    if (!this.#folded.has(choice))
      this.#folded.set(choice, choice.keeps ? fold(this, choice.keeps) : this.all);
    return this.#folded.get(choice);
  }

  /** The samples with a nonzero value of `type` and every one of the `wanted` labels. */
  pick(type, wanted = []) {
    const has = (set, [key, value]) => valuesOf(set, key).includes(value);
    const passes = this.labelSets.map((set) => wanted.every((label) => has(set, label)));
    const samples = [];
    let total = 0;
    for (let sample = 0; sample < this.labels.length; sample++) {
      if (!passes[this.labels[sample]] || type.values[sample] === 0) continue;
      samples.push(sample);
      total += Math.abs(type.values[sample]);
    }
    return { samples, total };
  }

  /** The sum of `type` over `samples`, under each value of the label `key`. */
  labelSums(type, samples, key) {
    const ofSet = new Float64Array(this.labelSets.length);
    for (const sample of samples) ofSet[this.labels[sample]] += Math.abs(type.values[sample]);
    const sums = new Map();
    for (const [index, set] of this.labelSets.entries()) {
      if (!ofSet[index]) continue;
      for (const value of valuesOf(set, key)) sums.set(value, (sums.get(value) ?? 0) + ofSet[index]);
    }
    return sums;
  }
}
