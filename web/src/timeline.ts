// The range and the cursor that several charts share, in seconds since a recording's start.
import { moment } from "./format";

const NARROWEST_SHARE = 1e-6;
const TICK_STEPS = [
  ...[1e-4, 1e-3, 0.01, 0.1].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12, 24, 48, 168, 720, 8760].map((hours) => hours * 3600),
];

export class Timeline {
  /** Whether its times are since 1970 instead. */
  readonly isClock: boolean = false;
  /** The distances that an axis may have between ticks; null for those of a calendar. */
  readonly tickSteps: number[] | null = TICK_STEPS;
  from = 0;
  to: number;
  cursor: number | null = null;
  readonly onRange = new Set<() => void>();
  readonly onCursor = new Set<() => void>();

  constructor(readonly length: number) {
    this.to = length;
  }

  get span(): number {
    return this.to - this.from;
  }

  /** For an axis whose ticks are `step` apart. */
  tick(time: number, step: number): string {
    return moment(time, step, this.length);
  }

  /** The cursor's time, in the row of data from `begin`. A heat map's cell also has its `end`. */
  describe({ cursor }: { cursor: number; begin: number; end?: number }): string {
    return this.tick(cursor, this.span / 500);
  }

  show(from: number, to: number): void {
    const span = Math.min(Math.max(to - from, this.length * NARROWEST_SHARE, 1e-3), this.length);
    this.from = Math.min(Math.max(from, 0), this.length - span);
    this.to = this.from + span;
    this.onRange.forEach((listener) => listener());
  }

  showAll(): void {
    this.show(0, this.length);
  }

  /** About the cursor, or else the middle. A factor under 1 zooms in. */
  zoom(factor: number): void {
    const anchor = this.cursor ?? (this.from + this.to) / 2;
    this.show(anchor - (anchor - this.from) * factor, anchor + (this.to - anchor) * factor);
  }

  pan(share: number): void {
    this.show(this.from + share * this.span, this.to + share * this.span);
  }

  point(time: number | null): void {
    this.cursor = time === null ? null : Math.min(Math.max(time, this.from), this.to);
    this.onCursor.forEach((listener) => listener());
  }
}
