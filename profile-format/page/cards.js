// The answer at a glance: a card for each thing that was recorded, which opens its view.

import { el, filled, nameOf } from "./dom.js";
import { MarksView } from "./marks.js";
import { MemoryView, memoryChart, peakOf } from "./memory.js";
import { Profile } from "./profile.js";
import { ProfileView } from "./profile-view.js";
import { openView } from "./state.js";
import { sumFunctions } from "./sums.js";
import { amount, counted, percent } from "./units.js";

const LEADERS = 3;

/** Under this many samples a share can be off by ten points, at 95% confidence. */
const FEW_SAMPLES = 100;
const isFew = (samples) => samples > 0 && samples < FEW_SAMPLES;

const periodOf = ({ duration }) => duration > 0 && amount(duration, "nanoseconds");

/** How long all of the profiles were recorded for, if that is the same. Otherwise each card says. */
export function sharedPeriod(profiles) {
  const periods = new Set(profiles.filter((profile) => !profile.listsThreads).map(periodOf));
  return periods.size === 1 && [...periods][0];
}

/** A card's element, and its view, which is made when first opened. */
function card({ id, title, figure, basis, body, makeView }) {
  const element = el(
    "div.card.panel",
    { onclick: (event) => openView(id, { fn: event.target.closest("li")?.dataset.fn }) },
    el("button", { id: `card-${id}` }, el("h2", {}, title), el("strong", {}, figure)),
    el("small", {}, basis),
    body,
  );
  let view;
  return { id, element, view: () => (view ??= makeView()) };
}

function leaders(rows, total, text) {
  const line = ({ fn, label, value }) =>
    el(
      "li.bar",
      { style: filled(value, total), "data-fn": fn?.name ?? false },
      label,
      el("span", {}, text(value)),
    );
  return el("ol", {}, rows.map(line));
}

/** What the figure of some kinds needs beside its sample type. */
function remarkOn(profile, type) {
  if (profile.kind === "lock") return ", by the lock's holder";
  const live = profile.types.find((each) => each.name === "inuse_space");
  if (!live || live === type || type.change || live.change) return false;
  return ` · ${isFew(profile.live) ? "roughly " : ""}${amount(profile.pick(live).total, live.unit)} still live`;
}

function basisOf(profile, type, period) {
  const { taken, live, lost, listsThreads } = profile;
  if (listsThreads) return ["As the recording ended"];
  const isLive = live !== null && type.name.startsWith("inuse_");
  const [samples, noun] = isLive ? [live, "live sample"] : [taken, "sample"];
  return [
    type.title,
    type.change && `: ${type.change}`,
    period && ` over ${period}`,
    remarkOn(profile, type),
    samples !== null && ` · ${counted(samples, noun)}`,
    isFew(samples) && el("em", {}, " · rough"),
    lost > 0 && el("em", {}, ` · ${amount(lost)} lost`),
  ];
}

function profileCard(data, id, period) {
  const profile = new Profile(data);
  const type = profile.type();
  const { samples, total } = profile.pick(type);
  const rows = sumFunctions({ profile, type, stacks: profile.all, samples });
  const sites = rows.filter((row) => row.site).sort((a, b) => Math.abs(b.site) - Math.abs(a.site));
  const lines = sites.slice(0, LEADERS).map(({ fn, site }) => ({ fn, label: nameOf(fn), value: site }));
  const net = samples.reduce((sum, sample) => sum + type.values[sample], 0);
  return card({
    id,
    title: profile.title,
    figure: `${type.change && net > 0 ? "+" : ""}${amount(net, type.unit)}`,
    basis: basisOf(profile, type, period),
    body: leaders(lines, total, (value) => percent(value, total)),
    makeView: () => new ProfileView(profile),
  });
}

function marksCard(marks) {
  const longest = marks.toSorted((a, b) => b.total_ns - a.total_ns).slice(0, LEADERS);
  const lines = longest.map(({ name, total_ns }) => ({
    label: el("span.name", { title: name }, name),
    value: total_ns,
  }));
  return card({
    id: "time",
    title: "Time",
    figure: counted(marks.length, "mark"),
    basis: counted(
      marks.reduce((sum, mark) => sum + mark.calls, 0),
      "call",
    ),
    body: leaders(lines, longest[0].total_ns, (value) => amount(value, "nanoseconds")),
    makeView: () => new MarksView(marks),
  });
}

function memoryCard(points) {
  return card({
    id: "memory",
    title: "Peak resident",
    figure: amount(peakOf(points, 2), "bytes"),
    basis: [el("i.swatch.own"), `Live heap up to ${amount(peakOf(points, 1), "bytes")}`],
    body: memoryChart(points),
    makeView: () => new MemoryView(points),
  });
}

export function cardsFor({ profiles, time, memory }) {
  const isFirst = (kind, index) => profiles.findIndex((other) => other.kind === kind) === index;
  const isShared = sharedPeriod(profiles);
  const cards = profiles.map((data, index) =>
    profileCard(
      data,
      isFirst(data.kind, index) ? data.kind : `${data.kind}-${index}`,
      !isShared && periodOf(data),
    ),
  );
  if (time.marks.length) cards.push(marksCard(time.marks));
  if (memory.length > 1) cards.push(memoryCard(memory));
  return cards;
}
