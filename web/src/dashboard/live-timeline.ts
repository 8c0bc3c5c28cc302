// A timeline of the time of day, whose range is changed through the address.
import { Timeline } from "../timeline";
import { stamp, stampRange, tick } from "./clock";
import type { Range } from "./model";
import { currentState, go, type State } from "./state";
import { LONGEST_SECONDS, relativeWish } from "./wish";

const NARROWEST_SECONDS = 2;
/** By so much, the clocks of the page, the server and the nodes can differ. */
const CLOCKS_SECONDS = 5;

export class LiveTimeline extends Timeline {
  override readonly isClock = true;
  override readonly tickSteps = null;
  /** The range before the first of a series of zooms, and where that series has led. */
  private zoomed: { before: Partial<State>; from: string } | null = null;

  /** How far the server's clock is ahead of the browser's, in seconds. */
  private lead = 0;
  private latestData = 0;

  constructor() {
    super(1);
  }

  /** By the server's clock. */
  get now(): number {
    return Math.round(Date.now() / 1000 + this.lead);
  }

  /** A node's clock may be ahead of the server's, so its data can be later than `now`. */
  setPresent(now: number, latestData: number): void {
    [this.lead, this.latestData] = [now - Date.now() / 1000, latestData];
  }

  /** For when the server has said what the address's range is. */
  adopt({ from, to }: Range): void {
    if (from === this.from && to === this.to) return;
    [this.from, this.to] = [from, to];
    this.onRange.forEach((listener) => listener());
  }

  override tick(time: number, step: number): string {
    return time % 1 ? "" : tick(time, step);
  }

  override describe({ begin, end }: { begin: number; end?: number }): string {
    return end === undefined ? stamp(begin) : stampRange(begin, end);
  }

  /** A range that would reach into the future follows the present from then on. */
  override show(from: number, to: number): void {
    const { now } = this;
    const state = currentState();
    const latest = Math.max(now, this.latestData + 1, this.to);
    const length = Math.min(Math.max(Math.round(to - from), NARROWEST_SECONDS), LONGEST_SECONDS);
    const start = Math.max(Math.round(Math.min(to, latest)) - length, 0);
    const wish =
      to > latest && this.latestData < now + CLOCKS_SECONDS
        ? relativeWish(length)
        : { from: String(start), to: String(start + length) };
    const before = this.unzoomed() ?? { from: state.from, to: state.to };
    this.zoomed = { before, from: wish.from };
    this.adopt({ from: start, to: start + length });
    go(wish);
  }

  /** Undoes the zooms, or else zooms out. */
  override showAll(): void {
    const before = this.unzoomed();
    if (before) go(before);
    else this.zoom(2);
  }

  private unzoomed(): Partial<State> | null {
    return this.zoomed && this.zoomed.from === currentState().from ? this.zoomed.before : null;
  }
}
