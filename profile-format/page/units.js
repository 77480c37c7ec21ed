// Numbers for reading, spelled as in the terminal.

const NANOSECONDS_IN = new Map([
  ["nanoseconds", 1],
  ["microseconds", 1e3],
  ["milliseconds", 1e6],
  ["seconds", 1e9],
]);

function scaled(value, step, units) {
  let size = value;
  let unit = 0;
  while (Math.round(size) >= step && unit + 1 < units.length) {
    size /= step;
    unit += 1;
  }
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${size.toFixed(decimals)} ${units[unit]}`;
}

/** `value` in a pprof unit. */
export function amount(value, unit) {
  if (value < 0) return `-${amount(-value, unit)}`;
  const scale = NANOSECONDS_IN.get(unit?.toLowerCase());
  if (scale) return scaled(value * scale, 1000, ["ns", "µs", "ms", "s"]);
  if (unit?.toLowerCase() === "bytes") return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
  if (unit === "billionths") return String(value / 1e9);
  return value.toLocaleString("en-US");
}

export function percent(part, total) {
  return `${(total ? (100 * part) / total : 0).toFixed(1)}%`;
}

export function counted(count, noun) {
  return `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
}
