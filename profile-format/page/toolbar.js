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
  return profile.labelKeys.map((key) => [key, setting(`label.${key}`)]).filter(([, value]) => value);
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

/** Each value has its share of the samples that the other menus leave. */
function labelMenu(profile, type, key) {
  const current = setting(`label.${key}`);
  const { samples, total } = profile.pick(
    type,
    chosenLabels(profile).filter(([other]) => other !== key),
  );
  const sums = profile.labelSums(type, samples, key);
  if (current && !sums.has(current)) sums.set(current, 0);
  const ranked = [...sums].sort((a, b) => b[1] - a[1]);
  const isListed = ([value], rank) => rank < MAX_LABEL_VALUES || value === current;
  const options = ranked.filter(isListed).map(([value, sum]) => [value, `${value} (${percent(sum, total)})`]);
  const element = menu(`label.${key}`, `Filter by ${key}`, [["", `Any ${key}`], ...options], current);
  const rest = ranked.filter((entry, rank) => !isListed(entry, rank));
  const share = percent(
    rest.reduce((sum, [, each]) => sum + each, 0),
    total,
  );
  if (rest.length) element.append(el("option", { disabled: true }, `${rest.length} more (${share})`));
  element.classList.toggle("filtering", current !== "");
  return element;
}

export function menus(profile, type) {
  const types = profile.types.map((each) => [each.name, each.title]);
  const frames = FRAME_CHOICES.map(({ id, title }) => [id, title]);
  return [
    menu("type", "Sample type", types, type.name),
    ...profile.labelKeys.map((key) => labelMenu(profile, type, key)),
    menu("frames", "Frames", frames, chosenFrames().id, { zoom: "" }),
  ];
}
