// Numbers and times as people read them.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const share = new Intl.NumberFormat("en", { style: "percent" });
const relative = new Intl.RelativeTimeFormat("en");
const UNIT_SECONDS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3_600, minute: 60 };

export const number = whole.format;
export const compact = short.format;
export const percent = share.format;
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const span = (first, last) => (first >= last ? `#${last}` : `#${first}–${last}`);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(seconds) {
  const [unit, size] = Object.entries(UNIT_SECONDS).find(([, size]) => seconds >= size) ?? ["second", 1];
  return count(Math.trunc(seconds / size), unit);
}

export function ago(moment) {
  const seconds = (Date.now() - Date.parse(moment)) / 1000;
  const [unit, size] = Object.entries(UNIT_SECONDS).find(([, size]) => Math.abs(seconds) >= size) ?? [];
  return unit ? relative.format(-Math.trunc(seconds / size), unit) : "just now";
}

/** The least of 1, 2, 5, 10, 20… that is no less than `least`. */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
}
