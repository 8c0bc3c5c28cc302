// A range of time as the address has it, whose ends may be relative to now.

const UNITS: Record<string, string> = { s: "second", m: "minute", h: "hour", d: "day", w: "week" };
const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86400, w: 604800 };
export const RELATIVE = /^now(?:-(\d{1,9})([smhdw]))?$/;
/** A little under the server's limit, since the server widens a range to whole steps. */
export const LONGEST_SECONDS = 3600 * 86400;

export interface Wish {
  from: string;
  to: string;
}

export function relativeWish(seconds: number): Wish {
  const fits = (unit: string): boolean => seconds % (UNIT_SECONDS[unit] ?? NaN) === 0;
  const unit = (seconds > 86400 ? ["d", "h", "m"] : ["h", "m"]).find(fits) ?? "s";
  return { from: `now-${seconds / (UNIT_SECONDS[unit] ?? NaN)}${unit}`, to: "now" };
}

/** Null unless the start is relative. */
export function nameOf(from: string): string | null {
  const [, count, unit] = RELATIVE.exec(from) ?? [];
  if (!count || !unit) return null;
  return count === "1" ? `Last ${UNITS[unit]}` : `Last ${count} ${UNITS[unit]}s`;
}

/** NaN for what the API would not take. */
export function secondsOf(time: string, now: number): number {
  const [isRelative, count = "0", unit = "s"] = RELATIVE.exec(time) ?? [];
  return isRelative ? now - Number(count) * (UNIT_SECONDS[unit] ?? NaN) : Number(time);
}

/** The nearest range that the server takes. An address may have been written by hand, or a relative
 * start may have passed its fixed end. */
export function nearestValid({ from, to }: Wish, now: number): Wish {
  const [start, end] = [secondsOf(from, now), secondsOf(to, now)];
  if (start > end) return nearestValid({ from: to, to: from }, now);
  const length = end - start > LONGEST_SECONDS ? LONGEST_SECONDS : start === end ? 60 : null;
  if (length === null) return { from, to };
  return to === "now" ? relativeWish(length) : { from: `${Math.max(end - length, 0)}`, to };
}
