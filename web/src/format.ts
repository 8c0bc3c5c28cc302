// Numbers as people read them.
import type { Figure } from "./model";

export const ABSENT = "–";
type Maybe = Figure | undefined;

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];

export function amount(value: Maybe): string {
  if (value == null) return ABSENT;
  if (value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e21))
    return value.toExponential(2);
  if (Math.abs(value) < 1e4) return (Math.abs(value) < 1000 ? threeDigits : compact).format(value);
  const power = Math.floor(Math.log10(Math.abs(value)) / 3);
  return threeDigits.format(value / 1000 ** power) + PREFIXES[power];
}

export function bytes(value: Maybe): string {
  if (value == null) return ABSENT;
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 5);
  return `${amount(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

export function percent(ratio: Maybe): string {
  return ratio == null ? ABSENT : `${Math.round(100 * ratio)}%`;
}

export function withUnit(value: Maybe, unit: string): string {
  return value == null ? ABSENT : `${amount(value)} ${unit}`;
}

export function duration(seconds: Maybe): string {
  if (seconds == null) return ABSENT;
  if (seconds < 100) return `${amount(Number(seconds.toFixed(3)))} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** A time since the start, exact to `step`, in a form that suits a run of `length` seconds. */
export function moment(seconds: number, step: number, length: number): string {
  const decimals = Math.min(Math.max(Math.ceil(-Math.log10(step) - 1e-9), 0), 4);
  const time = Number(seconds.toFixed(decimals));
  if (length < 120) return `${time} s`;
  const rest = (time % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const minutes = Math.floor(time / 60);
  if (length < 3600) return `${minutes}:${rest}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}
