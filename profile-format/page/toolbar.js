// The menus above a flame graph.

import { el } from "./dom.js";
import { FRAME_CHOICES } from "./fold.js";
import { change, setting } from "./state.js";
import { percent } from "./units.js";

const MAX_LABEL_VALUES = 200;

export const chosenFrames = () =>
  FRAME_CHOICES.find(({ id }) => id === setting("frames")) ?? FRAME_CHOICES[0];

export function chooseNextFrames() {
  const next = FRAME_CHOICES[(FRAME_CHOICES.indexOf(chosenFrames()) + 1) % FRAME_CHOICES.length];
  change({ frames: next.id, zoom: "" });
}

export const toggleInverted = () => change({ invert: setting("invert") ? "" : "1", zoom: "" });

/** The `[key, value]` pairs that the label menus are set to. */
export function chosenLabels(profile) {
  const keys = new Set(profile.labelSets.flat().map(([key]) => key));
  return [...keys].map((key) => [key, setting(`label.${key}`)]).filter(([, value]) => value);
}

function menu(key, label, options, current, alsoChanged) {
  const option = ([value, title]) => el("option", { value, selected: value === current }, title);
  const onchange = (event) => change({ [key]: event.target.value, ...alsoChanged });
  return el(
    "select",
    { id: `menu-${key}`, "aria-label": label, title: label, onchange },
    options.map(option),
  );
}

function labelMenus(profile, type) {
  const { total } = profile.pick(type);
  return Array.from(profile.labelSums(type), ([key, sums]) => {
    const current = setting(`label.${key}`);
    const options = [...sums]
      .sort((a, b) => b[1] - a[1])
      .filter(([value], rank) => value && (rank < MAX_LABEL_VALUES || value === current))
      .map(([value, sum]) => [value, `${value} (${percent(sum, total)})`]);
    const element = menu(`label.${key}`, `Filter by ${key}`, [["", `Any ${key}`], ...options], current);
    element.classList.toggle("filtering", current !== "");
    return element;
  });
}

export function menus(profile, type) {
  const types = profile.types.map((each) => [each.name, each.title]);
  const frames = FRAME_CHOICES.map(({ id, title }) => [id, title]);
  return [
    menu("type", "Sample type", types, type.name),
    ...labelMenus(profile, type),
    menu("frames", "Frames", frames, chosenFrames().id, { zoom: "" }),
  ];
}
