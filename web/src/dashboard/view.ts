// What the frame asks of the Host, Fleet, Jobs and job views.
import type { Timeline } from "../timeline";
import type { Host, LibraryPanel, Range, Settings } from "./model";
import type { State } from "./state";
import type { Wish } from "./wish";

export interface Surroundings {
  settings: Settings;
  library: Map<string, LibraryPanel>;
  timeline: Timeline;
}

export interface Visit {
  state: State;
  hosts: Host[];
  /** By the server's clock. */
  now: number;
  signal: AbortSignal;
  /** The address's range, or else `otherwise`, as the server reads it. It moves the timeline. */
  settle(otherwise: Wish): Promise<Range>;
  /** So many of the last seconds, or of those before these hosts fell silent. */
  latest(seconds: number, hosts: Host[]): Wish;
}

export interface View {
  readonly node: HTMLElement;
  /** For the toolbar, before and after the range. */
  readonly pickers: HTMLElement[];
  readonly actions: HTMLElement[];
  /** What is shown is out of date until the next `load` is done. */
  expect(): void;
  load(visit: Visit): Promise<void>;
  /** For a new theme. */
  redraw?(): void;
}
