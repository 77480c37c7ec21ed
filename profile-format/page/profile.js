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

export class Profile {
  #folded = new Map();

  constructor(data) {
    Object.assign(this, data);
    this.types = data.types.map(([name, unit, title], index) => ({
      name,
      unit,
      title,
      values: data.values[index],
    }));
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
    const has = (set, [key, value]) => set.some((label) => label[0] === key && label[1] === value);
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

  /** For each label's key, the sum of `type` under each of its values. */
  labelSums(type) {
    const ofSet = new Float64Array(this.labelSets.length);
    for (const [sample, set] of this.labels.entries()) ofSet[set] += Math.abs(type.values[sample]);
    const keys = new Map();
    for (const [index, set] of this.labelSets.entries()) {
      for (const [key, value] of set) {
        if (!keys.has(key)) keys.set(key, new Map());
        keys.get(key).set(value, (keys.get(key).get(value) ?? 0) + ofSet[index]);
      }
    }
    return keys;
  }
}
