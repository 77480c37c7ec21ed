// Loads the data, and keeps the page in step with the settings in the URL.

import { cardsFor, sharedPeriod } from "./cards.js";
import { el, hideTooltip } from "./dom.js";
import { change, onChange, openView, setting } from "./state.js";
import { chooseNextFrames, toggleInverted } from "./toolbar.js";

const byId = (id) => document.getElementById(id);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
/** The URL only opens the page in a theme, so that Back doesn't undo a switch. */
let theme = setting("theme");
const isDark = () => (theme ? theme === "dark" : prefersDark.matches);

function toggleTheme() {
  theme = isDark() ? "light" : "dark";
  change({ theme }, { minor: true });
}

async function loadData() {
  const text = atob(byId("data").textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function whenRecorded(profiles) {
  const started = Math.min(...profiles.map((profile) => profile.started).filter((time) => time > 0));
  const date =
    Number.isFinite(started) &&
    new Date(started / 1e6).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const period = sharedPeriod(profiles);
  return [date, period && `recorded for ${period}`].filter(Boolean).join(" · ");
}

function render(cards) {
  hideTooltip();
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  const current = cards.find(({ id }) => id === setting("view")) ?? cards[0];
  if (!current) return byId("view").replaceChildren(el("p.empty", {}, "Nothing was recorded."));
  for (const each of cards) each.element.setAttribute("aria-current", each === current);
  const focused = document.activeElement.id;
  const view = current.view();
  if (!view.element.isConnected) byId("view").replaceChildren(view.element);
  view.update();
  // Tables and menus are built anew, and the keyboard keeps its place in them.
  byId(focused)?.focus({ preventScroll: true });
}

function onKey(event, cards) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    if (!byId("keys").matches(":popover-open")) change({ q: "", zoom: "" });
    return byId("search")?.blur();
  }
  if (event.target.matches("input")) return;
  const picked = cards[Number(event.key) - 1];
  const actions = {
    "/": () => byId("search")?.focus(),
    "?": () => byId("keys").togglePopover(),
    g: () => document.querySelector(".flame")?.focus(),
    i: toggleInverted,
    f: chooseNextFrames,
    t: toggleTheme,
  };
  const action = picked ? () => openView(picked.id) : actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

async function start() {
  const data = await loadData();
  const cards = cardsFor(data);
  byId("recorded").textContent = whenRecorded(data.profiles);
  byId("cards").append(...cards.map(({ element }) => element));
  byId("cards").style.setProperty("--columns", cards.length > 5 ? Math.ceil(cards.length / 2) : cards.length);
  byId("theme").onclick = toggleTheme;
  addEventListener("keydown", (event) => onKey(event, cards));
  prefersDark.onchange = () => render(cards);
  onChange(() => render(cards));
  render(cards);
}

await start();
