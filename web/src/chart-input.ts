// How the mouse and the keyboard move a plot's timeline.
import type uPlot from "uplot";
import type { Timeline } from "./timeline";

const CURSOR_STEPS = 50;
const SHORTEST_DRAG = 4;

export function cursorOptions(): uPlot.Cursor {
  return {
    y: false,
    points: { show: false },
    drag: { x: true, y: false, setScale: false, dist: SHORTEST_DRAG },
  };
}

export function zoomToSelection(plot: uPlot, timeline: Timeline): void {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (width >= SHORTEST_DRAG)
    timeline.show(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
}

/** `noteHeight` gets the value that the mouse is level with, before the cursor moves. */
export function followMouse(
  plot: uPlot,
  timeline: Timeline,
  noteHeight: (value: number) => void,
): void {
  const { over } = plot;
  over.addEventListener("mousemove", (event) => {
    const { left, top } = over.getBoundingClientRect();
    noteHeight(plot.posToVal(event.clientY - top, "y"));
    timeline.point(plot.posToVal(event.clientX - left, "x"));
  });
  over.addEventListener("mouseleave", () => timeline.point(null));
  over.addEventListener("dblclick", () => timeline.showAll());
}

export function followKey(
  event: KeyboardEvent,
  timeline: Timeline,
  further: Record<string, () => void>,
): void {
  const move = (direction: number): void =>
    event.shiftKey
      ? timeline.pan(direction / 4)
      : timeline.point(
          (timeline.cursor ?? timeline.from) + (direction * timeline.span) / CURSOR_STEPS,
        );
  const actions: Record<string, () => void> = {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    Home: () => timeline.point(timeline.from),
    End: () => timeline.point(timeline.to),
    "+": () => timeline.zoom(0.5),
    "=": () => timeline.zoom(0.5),
    "-": () => timeline.zoom(2),
    Escape: () => timeline.showAll(),
    ...further,
  };
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

export function placeCursor(plot: uPlot, time: number | null): void {
  // uPlot follows the mouse itself, and would take a cursor of ours for part of a drag.
  if (!plot.over.matches(":active"))
    plot.setCursor({ left: time === null ? -10 : plot.valToPos(time, "x"), top: 0 }, false);
}
