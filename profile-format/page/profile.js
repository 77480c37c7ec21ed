// One profile: unpacks the stacks that `src/html/stacks.rs` packed, and picks samples and frames.

/** Which frames each choice in the toolbar hides. */
export const FRAME_CHOICES = [
  { id: "", title: "Fold scaffolding", hides: (fn) => fn.scaffolding },
  { id: "no-std", title: "Fold std too", hides: (fn) => fn.scaffolding || fn.goBetween },
  { id: "own", title: "Only own code", hides: (fn) => fn.origin !== "own" },
  { id: "all", title: "All frames", hides: () => false },
];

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

/**
 * Drops hidden frames, whose cost then falls to their callers. The frame that `anchor` picks stays
 * even so, and no stack is left empty.
 * @returns {Stacks}
 */
function fold(all, hidden, anchor) {
  const starts = new Int32Array(all.starts.length);
  const fns = new Int32Array(all.fns.length);
  const lines = new Int32Array(fns.length);
  let end = 0;
  for (let sample = 0; sample + 1 < starts.length; sample++) {
    const [root, limit] = [all.starts[sample], all.starts[sample + 1]];
    const kept = anchor(root, limit);
    for (let at = root; at < limit; at++) {
      const isLastChance = at === limit - 1 && end === starts[sample];
      if (hidden[all.fns[at]] && at !== kept && !isLastChance) continue;
      fns[end] = all.fns[at];
      lines[end++] = all.lines[at];
    }
    starts[sample + 1] = end;
  }
  return { starts, fns, lines };
}

export class Profile {
  #folded = new Map();

  constructor(data) {
    Object.assign(this, data);
    this.types = data.types.map(([name, unit], index) => ({ name, unit, values: data.values[index] }));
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

  /** The stacks under one of `FRAME_CHOICES`. */
  stacksFor(choice) {
    if (!this.#folded.has(choice)) {
      const hidden = Uint8Array.from(this.functions, choice.hides);
      // A runtime's own work and waits stay its own, and don't pass for its caller's.
      const anchor = (root, limit) => (choice.id === "own" ? -1 : this.site(this.all.fns, root, limit));
      this.#folded.set(choice, hidden.includes(1) ? fold(this.all, hidden, anchor) : this.all);
    }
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
