// The view of one profile: toolbar, flame graph, functions.

import { el } from "./dom.js";
import { Flame } from "./flame.js";
import { functionDetails, functionTable } from "./functions.js";
import { change, setting } from "./state.js";
import { sumFunctions, sumMatches } from "./sums.js";
import { threadList } from "./threads.js";
import { chosenFrames, chosenLabels, menus, toggleInverted } from "./toolbar.js";
import { CallTree } from "./tree.js";
import { amount, percent } from "./units.js";

const ORIGINS = { own: "own code", dependency: "dependencies", std: "std", system: "system" };
const DIRECTIONS = { grew: "grew", shrank: "shrank" };

function describeSearch({ value, partlyFolded }, { type, total }) {
  const note = partlyFolded ? ", some in folded frames" : "";
  return `${amount(value, type.unit)} · ${percent(value, total)} matched${note}`;
}

export class ProfileView {
  #key = "";
  #selection;
  #rows;
  #tree;

  constructor(profile) {
    this.profile = profile;
    this.flame = new Flame((node) => change({ zoom: node.path, fn: node.fn?.name }));
    this.menus = el("span.menus");
    this.invert = el("button", { id: "invert", onclick: toggleInverted }, "Invert");
    this.reset = el("button", { id: "reset", onclick: () => change({ zoom: "" }) }, "Reset zoom");
    this.found = el("output", { id: "found" });
    this.search = el("input", {
      id: "search",
      type: "search",
      placeholder: "Search  /",
      "aria-label": "Search functions",
      // A search is one step for Back, however many letters it has.
      oninput: () =>
        change({ q: this.search.value }, { minor: setting("q") !== "" && this.search.value !== "" }),
    });
    this.threads = el("div");
    this.table = el("section.functions.panel", { "aria-label": "Functions" });
    this.details = el("aside.panel");
    this.empty = el("p.empty", {}, "No samples here.");
    this.legend = el("p.legend");
    this.element = el(
      "div",
      {},
      el(
        "section.panel",
        {},
        el("div.toolbar", {}, this.menus, this.invert, this.reset, this.found, this.search),
        this.empty,
        this.flame.element,
        el("div.status", {}, this.flame.caption, this.legend),
      ),
      this.threads,
      el("div.columns", {}, this.table, this.details),
      el("footer", {}, profile.comments.join(" · ")),
    );
  }

  update() {
    this.#select();
    const selection = this.#selection;
    const inverted = setting("invert") !== "";
    if (this.#tree?.selection !== selection || this.#tree.inverted !== inverted) {
      this.#tree = new CallTree(selection, inverted);
    }
    const focus = this.#tree.find(setting("zoom"));
    const search = sumMatches(selection, setting("q"));
    this.invert.setAttribute("aria-pressed", inverted);
    this.reset.hidden = !focus.parent;
    this.empty.hidden = selection.samples.length > 0;
    if (this.search.value !== setting("q")) this.search.value = setting("q");
    this.found.value = search ? describeSearch(search, selection) : "";
    this.flame.show({ tree: this.#tree, focus, matches: search?.matches });
    this.#listFunctions(this.#rows.filter((row) => (search ? search.matches[row.id] : row.shown)));
  }

  /** Sums the samples afresh, if the settings now pick other ones. */
  #select() {
    const { profile } = this;
    const [type, frames, labels] = [profile.type(setting("type")), chosenFrames(), chosenLabels(profile)];
    const key = JSON.stringify([type.name, frames.id, labels]);
    if (key === this.#key) return;
    this.#key = key;
    this.#selection = { profile, type, stacks: profile.stacksFor(frames), ...profile.pick(type, labels) };
    this.#rows = sumFunctions(this.#selection);
    this.menus.replaceChildren(...menus(profile, type));
    const colours = Object.entries(type.change ? DIRECTIONS : ORIGINS);
    this.legend.replaceChildren(
      ...colours.map(([name, title]) => el("span", {}, el(`i.swatch.${name}`), title)),
    );
    if (profile.listsThreads) this.threads.replaceChildren(threadList(this.#selection));
  }

  #listFunctions(rows) {
    const name = setting("fn");
    const costlier = (best, row) => (Math.abs(row.site) > Math.abs(best.site) ? row : best);
    const chosen = this.#rows.find((row) => row.fn.name === name) ?? rows.reduce(costlier, rows[0]);
    this.table.replaceChildren(functionTable(this.#selection, rows, chosen));
    this.details.replaceChildren(chosen ? functionDetails(this.#selection, chosen) : "");
  }
}
