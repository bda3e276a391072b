// These round as src/report/units.cc does, so that the page and the terminal agree.

export const number = (value: number) => (value >= 99.95 ? value.toFixed(0) : value.toPrecision(3));

function scaled(value: number, units: string[], digits?: (value: number) => string) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  return `${digits?.(value) ?? (unit === 0 ? value.toFixed(0) : number(value))}\u00a0${units[unit]}`;
}

const TIMES = ["ns", "µs", "ms", "s"];
const SIZES = ["B", "kB", "MB", "GB", "TB"];

export const time = (ns: number) => scaled(ns, TIMES);
export const bytes = (amount: number) => scaled(amount, SIZES);
export const amount = (value: number, unit: string) =>
  scaled(
    value,
    ["", "k", "M", "G", "T", "P"].map((prefix) => prefix + unit),
  );

const sign = (value: number) => (value < 0 ? "−" : "+");
export const delta = (ns: number) => sign(ns) + time(Math.abs(ns));
export const byteDelta = (by: number) => (by === 0 ? "0" : sign(by) + bytes(Math.abs(by)));
export const shareDelta = (part: number) => `${sign(part)}${Math.abs(100 * part).toFixed(1)}%`;
export const signedBytes = (size: number) => (size < 0 ? byteDelta(size) : bytes(size));

// A tick is a round number, and needs all of its digits to differ from the next.
const tickIn = (units: string[]) => (at: number) =>
  at === 0 ? "0" : scaled(at, units, (value) => String(Number(value.toPrecision(10))));
export const tick = tickIn(TIMES);
export const byteTick = tickIn(SIZES);
export const deltaTick = (ns: number) => (ns === 0 ? "0" : sign(ns) + tick(Math.abs(ns)));

export const share = (part: number) =>
  part > 1 - 1e-9 ? "100%" : `${Math.min(100 * part, 99.9).toFixed(1)}%`;
export const roughShare = (part: number) => `${(100 * part).toFixed(0)}%`;

export const whole = (value: number) => value.toLocaleString("en", { maximumFractionDigits: 2 });
export const count = (value: number, noun: string) =>
  `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (part: number) => `${100 * part}%`;

export function known<T>(value: T | null | undefined, format: (value: T) => string) {
  return value === null || value === undefined ? null : format(value);
}

export const joined = (...parts: (string | null | false | undefined)[]) =>
  parts.filter(Boolean).join(" · ");
