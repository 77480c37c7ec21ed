// What is being looked at. It lives in the URL's fragment, so that a link or Back restores it.

let listener = () => {};

/** The value of `key`, or an empty string. */
export function setting(key) {
  return new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
}

function fragmentWith(changes, from) {
  const settings = new URLSearchParams(from);
  for (const [key, value] of Object.entries(changes)) {
    if (value) settings.set(key, value);
    else settings.delete(key);
  }
  return `#${settings}`;
}

/** Changes some settings; an empty value removes one. A `minor` change is no step for Back. */
export function change(changes, { minor = false } = {}) {
  const [fragment, before] = [changes, {}].map((each) => fragmentWith(each, location.hash.slice(1)));
  history[minor || fragment === before ? "replaceState" : "pushState"](null, "", fragment);
  listener();
}

/** Opens another view. Only the settings that mean the same in every view carry over. */
export function openView(view, changes = {}) {
  const kept = { theme: setting("theme"), frames: setting("frames") };
  history.pushState(null, "", fragmentWith({ view, ...kept, ...changes }, ""));
  listener();
}

export function onChange(callback) {
  listener = callback;
  addEventListener("hashchange", callback);
}
