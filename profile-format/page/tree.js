// The call tree of a selection. A node's children are found when first drawn, so a large profile
// costs only as much as fits on the screen.

const NARROWEST_FRAME = 0.6;

class CallNode {
  /** The sum of its samples' values, and of their sizes: a heap delta has negative ones. */
  value = 0;
  weight = 0;
  samples = [];
  #children;

  constructor(tree, parent, id) {
    this.tree = tree;
    this.parent = parent;
    this.id = id;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  get fn() {
    return this.tree.selection.profile.functions[this.id];
  }

  add(sample) {
    const value = this.tree.selection.type.values[sample];
    this.samples.push(sample);
    this.value += value;
    this.weight += Math.abs(value);
  }

  /** The heaviest first. */
  get children() {
    if (this.#children) return this.#children;
    const { starts, fns } = this.tree.selection.stacks;
    const byFunction = new Map();
    for (const sample of this.samples) {
      const [root, limit] = [starts[sample], starts[sample + 1]];
      if (this.depth >= limit - root) continue;
      const id = fns[this.tree.inverted ? limit - 1 - this.depth : root + this.depth];
      if (!byFunction.has(id)) byFunction.set(id, new CallNode(this.tree, this, id));
      byFunction.get(id).add(sample);
    }
    this.samples = null;
    this.#children = [...byFunction.values()].sort((a, b) => b.weight - a.weight);
    return this.#children;
  }

  /** The function numbers from the root to here, as the URL keeps them. */
  get path() {
    const ids = [];
    for (let node = this; node.parent; node = node.parent) ids.push(node.id);
    return ids.reverse().join(".");
  }
}

export class CallTree {
  constructor(selection, inverted) {
    this.selection = selection;
    this.inverted = inverted;
    this.root = new CallNode(this, null, -1);
    for (const sample of selection.samples) this.root.add(sample);
  }

  /** The node at `path`, or as far along it as this tree goes. */
  find(path) {
    let node = this.root;
    for (const id of path.split(".")) {
      const child = node.children.find((candidate) => String(candidate.id) === id);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /** Rows of boxes, `{ node, x, width }`, with `focus` and its callers as wide as the whole. */
  layOut(focus, width) {
    const rows = [];
    for (let node = focus; node; node = node.parent) rows.push([{ node, x: 0, width }]);
    rows.reverse();
    const scale = width / focus.weight;
    for (;;) {
      const row = [];
      for (const box of rows.at(-1)) {
        let x = box.x;
        for (const node of box.node.children) {
          if (node.weight * scale < NARROWEST_FRAME) break;
          row.push({ node, x, width: node.weight * scale });
          x += node.weight * scale;
        }
      }
      if (!row.length) return rows;
      rows.push(row);
    }
  }
}
