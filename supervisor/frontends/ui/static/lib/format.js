// Numbers, times and names as people read them.

const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];
const relativeFormat = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
export const mebibytes = (bytes) => `${Math.round(bytes / 2 ** 20)} MiB`;
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const dateTime = (ms) => new Date(ms).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const baseName = (path) => path.split("/").pop();

/** Capitalises a message, unless it starts with a name such as a file's. */
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());

/** `agent:main:trip` is `trip`. */
export const sessionName = (key) => key.replace(/^agent:[^:]+:/, "");

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size) ?? ["second", 1];
  return plural(Math.floor(seconds / size), unit);
}

export function exactDuration(ms) {
  const [unit, size] = UNITS.find(([, size]) => ms % (size * 1000) === 0) ?? ["second", 1];
  return plural(ms / 1000 / size, unit);
}

export function relative(ms) {
  const seconds = (ms - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? relativeFormat.format(Math.round(seconds / size), unit) : "now";
}
