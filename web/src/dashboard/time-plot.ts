// What charts and the heat map share: a plot over the time of day, which steers the timeline.
import uPlot from "uplot";
import { box, type Child, element } from "../dom";
import { type Palette, paletteOf } from "../palette";
import { cursorOptions, followKey, followMouse, placeCursor, zoomToSelection } from "../steering";
import type { Timeline } from "../timeline";
import { tick } from "./clock";

const TIP_GAP = 14;
const AXIS_MARGIN = 16;
const NARROWEST_AXIS = 52;

export interface Drawing {
  label: string;
  options(palette: Palette): Partial<uPlot.Options>;
  /** For the axis at the left. */
  axis: uPlot.Axis;
  /** `level` is the value on that axis where the mouse is. */
  tip(time: number, level: number): Child[];
  keys?: Record<string, () => void>;
}

export class TimePlot {
  readonly node = element("div", { className: "jv-time-plot", tabIndex: 0, role: "group" });
  private readonly tip = box("jv-tip");
  private readonly resizes = new ResizeObserver(() => this.resize());
  private plot: uPlot | null = null;
  level = 0;

  constructor(
    private readonly timeline: Timeline,
    private readonly drawing: Drawing,
  ) {
    this.node.ariaLabel = drawing.label;
    this.node.append(this.tip);
    this.tip.hidden = true;
    this.tip.role = "status";
    this.node.onkeydown = (event) => followKey(event, timeline, drawing.keys ?? {});
    this.node.onblur = () => timeline.point(null);
    timeline.onRange.add(this.showRange);
    timeline.onCursor.add(this.showCursor);
    this.resizes.observe(this.node);
  }

  /** `isRestyled` says that the drawing's options have changed. */
  draw(data: uPlot.AlignedData, isRestyled: boolean): void {
    const { plot } = this;
    if (plot && !isRestyled) {
      plot.batch(() => plot.setData(data));
      this.showCursor();
    } else {
      plot?.destroy();
      this.plot = new uPlot(this.options(), data, this.node);
      followMouse(this.plot, this.timeline, (level) => (this.level = level));
      this.showRange();
    }
  }

  destroy(): void {
    this.timeline.onRange.delete(this.showRange);
    this.timeline.onCursor.delete(this.showCursor);
    this.resizes.disconnect();
    this.plot?.destroy();
  }

  private options(): uPlot.Options {
    const { timeline, drawing } = this;
    const palette = paletteOf(document.body);
    const font = `11px ${getComputedStyle(document.body).fontFamily}`;
    const common: uPlot.Axis = {
      stroke: palette.text,
      font,
      ticks: { show: false },
      grid: { stroke: palette.grid, width: 1 },
    };
    const widthOf = (plot: uPlot, labels: string[] | null): number => {
      plot.ctx.save();
      plot.ctx.font = font;
      const widths = (labels ?? []).map((label) => plot.ctx.measureText(label).width + AXIS_MARGIN);
      plot.ctx.restore();
      return Math.ceil(Math.max(NARROWEST_AXIS, ...widths));
    };
    const own = drawing.options(palette);
    return {
      ...this.size(),
      padding: [10, 28, 0, 0],
      legend: { show: false },
      cursor: cursorOptions(),
      series: [],
      ...own,
      scales: { ...own.scales, x: { time: true, range: () => [timeline.from, timeline.to] } },
      axes: [
        {
          ...common,
          size: 28,
          gap: 8,
          space: 72,
          values: (_, splits, __, ___, step) =>
            splits.map((split) => (split % 1 ? "" : tick(split, step))),
        },
        { ...common, size: widthOf, ...drawing.axis },
      ],
      hooks: { ...own.hooks, setSelect: [(plot) => zoomToSelection(plot, timeline)] },
    };
  }

  private size(): { width: number; height: number } {
    return { width: this.node.clientWidth, height: this.node.clientHeight };
  }

  private resize(): void {
    const { width, height } = this.size();
    if (this.plot && width && (width !== this.plot.width || height !== this.plot.height))
      this.plot.setSize({ width, height });
  }

  private readonly showRange = (): void => {
    const { plot, timeline } = this;
    plot?.batch(() => plot.setScale("x", { min: timeline.from, max: timeline.to }));
    this.showCursor();
  };

  private readonly showCursor = (): void => {
    const { plot, tip, node } = this;
    const { cursor } = this.timeline;
    if (!plot) return;
    placeCursor(plot, cursor);
    const isHere = node.matches(":hover, :focus-visible") && !plot.over.matches(":active");
    const content = cursor !== null && isHere ? this.drawing.tip(cursor, this.level) : [];
    tip.hidden = !content.length;
    tip.replaceChildren(box("", ...content));
    if (tip.hidden) return;
    const x = plot.over.offsetLeft + plot.valToPos(cursor ?? 0, "x");
    const fitsRight = x + TIP_GAP + tip.offsetWidth <= node.clientWidth;
    tip.style.left = `${Math.max(fitsRight ? x + TIP_GAP : x - TIP_GAP - tip.offsetWidth, 0)}px`;
    const y = Math.min(plot.valToPos(this.level, "y"), node.clientHeight - tip.offsetHeight - 26);
    tip.style.top = `${y > 0 ? y : 0}px`;
  };
}
