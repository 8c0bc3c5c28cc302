// A value with its panel's unit.
import { ABSENT, amount, bytes } from "./format";
import type { Figure, Line } from "./model";

const SHORT_UNIT = 3;

export function isInBytes(unit: string): boolean {
  return unit === "bytes" || unit === "bytes/s";
}

export function inUnit(value: Figure | undefined, unit: string): string {
  if (value == null) return ABSENT;
  if (isInBytes(unit))
    return (value < 0 ? "-" : "") + bytes(Math.abs(value)) + unit.slice("bytes".length);
  if (unit === "s" && value !== 0 && Math.abs(value) < 1)
    return Math.abs(value) < 1e-3 ? `${amount(1e6 * value)} µs` : `${amount(1e3 * value)} ms`;
  if (unit === "count") return amount(value);
  if (unit.startsWith("1/")) return amount(value) + unit.slice(1);
  return amount(value) + (unit === "" || unit.startsWith("%") ? "" : " ") + unit;
}

/** Whether the numbers of an axis or a legend have room for it. Otherwise the heading has it. */
export function fitsBesideNumbers(unit: string): boolean {
  return isInBytes(unit) || unit.length <= SHORT_UNIT;
}

export function briefly(value: Figure | undefined, unit: string): string {
  return inUnit(value, fitsBesideNumbers(unit) ? unit : "");
}

/** A line's value in one row, with the least and the most if they are spelt differently. */
export function reading(line: Line, row: number, spell: (value: number) => string): string {
  const [mean, least, most] = [line.values[row], line.lows?.[row], line.highs?.[row]];
  if (mean == null) return ABSENT;
  const hasSpread = least != null && most != null && spell(least) !== spell(most);
  return hasSpread ? `${spell(mean)} (${spell(least)} to ${spell(most)})` : spell(mean);
}
