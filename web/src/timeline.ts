// The range and the cursor that several charts share.

const NARROWEST_SHARE = 1e-6;

export class Timeline {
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
