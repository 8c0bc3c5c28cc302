// One panel on a shared timeline, by mouse or keyboard.
import uPlot from "uplot";
import { box, element } from "./dom";
import { amount, moment } from "./format";
import { Legend } from "./legend";
import type { Column, Level, Panel } from "./model";
import {
  BAND_LABEL_HEIGHT,
  type Band,
  paintBands,
  paintExtremes,
  paintGaps,
  paintHeatMap,
  paintLimit,
} from "./painters";
import { lineColor, paletteOf, type Palette } from "./palette";
import { pointTimes, pointValues } from "./rows";
import { cursorOptions, followKey, followMouse, placeCursor, zoomToSelection } from "./steering";
import type { Timeline } from "./timeline";

const HEIGHT = 190;
const FONT = "12px system-ui, sans-serif";
const DASHES = { solid: [], dashed: [7, 4], dotted: [2, 3] };
const TIME_STEPS = [
  ...[1e-4, 1e-3, 0.01, 0.1].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12, 24, 48, 168, 720, 8760].map((hours) => hours * 3600),
];
const DEVICE_LABELS = 7;
const SHADING = 0.35;

export class Chart {
  private readonly plot: uPlot;
  private readonly legend: Legend;
  private readonly columns: Column[];
  private readonly palette: Palette;
  private readonly time = element("span", { className: "jv-time" });
  private readonly resizing = new ResizeObserver(() => this.resize());
  private readonly area = box("jv-plot");
  private device = 0;
  readonly node: HTMLElement;

  /** `parent` must be in the document, which gives the size and the theme. */
  constructor(
    parent: HTMLElement,
    readonly panel: Panel,
    private readonly level: Level,
    private readonly timeline: Timeline,
    private readonly bands: Band[],
  ) {
    this.palette = paletteOf(parent);
    this.columns = panel.lines.map(
      (line) => level.columns[line.column] ?? { steps: false, mean: [] },
    );
    this.legend = new Legend(panel, level.rows, this.columns, this.palette);
    const caption = element(
      "figcaption",
      {},
      element("h3", {}, panel.title),
      element("span", {}, panel.unit),
      this.time,
    );
    this.node = element(
      "figure",
      { className: "jv-chart", tabIndex: 0 },
      caption,
      this.area,
      this.legend.node,
    );
    this.node.dataset.key = panel.key;
    this.node.onkeydown = (event) => this.press(event);
    this.node.onfocus = () => this.legend.node.setAttribute("aria-live", "polite");
    this.node.onblur = () => this.legend.node.removeAttribute("aria-live");
    parent.append(this.node);

    const lines = panel.heat_map
      ? []
      : this.columns.map((column) => pointValues(level.rows, column, panel.factor));
    const times = pointTimes(level.rows);
    this.plot = new uPlot(
      this.options(),
      [times, ...(lines.length ? lines : [times.map(() => null)])],
      this.area,
    );
    followMouse(this.plot, timeline, (height) => this.chooseDevice(Math.floor(height)));
    timeline.onRange.add(this.showRange);
    timeline.onCursor.add(this.showCursor);
    this.resizing.observe(this.area);
  }

  destroy(): void {
    this.timeline.onRange.delete(this.showRange);
    this.timeline.onCursor.delete(this.showCursor);
    this.resizing.disconnect();
    this.plot.destroy();
    this.node.remove();
  }

  private axes(): uPlot.Axis[] {
    const { panel, palette, timeline } = this;
    const common = {
      stroke: palette.text,
      font: FONT,
      ticks: { show: false },
      grid: { show: !panel.heat_map, stroke: palette.grid, width: 1 },
    };
    const every = Math.ceil(panel.lines.length / DEVICE_LABELS);
    const values: uPlot.Axis = panel.heat_map
      ? {
          splits: () => panel.lines.flatMap((_, device) => (device % every ? [] : [device + 0.5])),
          values: (_, splits) =>
            splits.map((split) => panel.lines[Math.floor(split)]?.label.slice(-9) ?? ""),
        }
      : {
          space: 28,
          values: (_, splits) =>
            splits.map((split) => (panel.unit === "count" && split % 1 ? "" : amount(split))),
        };
    return [
      {
        ...common,
        size: 26,
        space: 80,
        incrs: TIME_STEPS,
        values: (_, splits, __, ___, step) =>
          splits.map((split) => moment(split, step, timeline.length)),
      },
      { ...common, size: 64, ...values },
    ];
  }

  private options(): uPlot.Options {
    const { panel, palette, timeline } = this;
    const lines = panel.lines.map((line) => ({
      stroke: lineColor(line.color, palette),
      width: line.width * (this.level.rows.reduced ? 0.6 : 0.8),
      dash: DASHES[line.dash].map((length) => length * uPlot.pxRatio),
      points: { show: false },
    }));
    return {
      width: this.area.clientWidth,
      height: HEIGHT,
      padding: [this.bands.length ? BAND_LABEL_HEIGHT : 8, 30, 0, 0],
      legend: { show: false },
      cursor: cursorOptions(),
      scales: {
        x: { time: false, range: () => [timeline.from, timeline.to] },
        y: { range: () => (panel.heat_map ? [0, panel.lines.length] : [panel.y_min, panel.y_max]) },
      },
      axes: this.axes(),
      series: [{}, ...(panel.heat_map ? [{}] : lines)],
      hooks: {
        drawAxes: [(plot) => this.paintBehind(plot)],
        draw: [
          (plot) =>
            panel.limit !== null && !panel.heat_map && paintLimit(plot, panel.limit, palette),
        ],
        setSelect: [(plot) => zoomToSelection(plot, timeline)],
      },
    };
  }

  private paintBehind(plot: uPlot): void {
    const { panel, palette, level } = this;
    paintBands(plot, this.bands, palette);
    if (panel.heat_map) paintHeatMap(plot, level.rows, this.columns, panel, palette);
    else
      this.columns.forEach((column, line) =>
        paintExtremes(
          plot,
          level.rows,
          column,
          panel.factor,
          lineColor(panel.lines[line]?.color ?? "", palette),
          SHADING / this.columns.length,
        ),
      );
    paintGaps(plot, level.rows, palette);
  }

  private chooseDevice(device: number): void {
    this.device = Math.min(Math.max(device, 0), this.panel.lines.length - 1);
  }

  private press(event: KeyboardEvent): void {
    const { timeline } = this;
    const climb = (direction: number): void => {
      this.chooseDevice(this.device + direction);
      timeline.point(timeline.cursor ?? timeline.from);
    };
    const climbs = { ArrowUp: () => climb(1), ArrowDown: () => climb(-1) };
    followKey(event, timeline, this.panel.heat_map ? climbs : {});
  }

  private resize(): void {
    const width = this.area.clientWidth;
    if (width && width !== this.plot.width) this.plot.setSize({ width, height: HEIGHT });
  }

  private readonly showRange = (): void => {
    this.plot.batch(() =>
      this.plot.setScale("x", { min: this.timeline.from, max: this.timeline.to }),
    );
    this.showCursor();
  };

  private readonly showCursor = (): void => {
    const { cursor, span, length } = this.timeline;
    placeCursor(this.plot, cursor);
    this.time.textContent = cursor === null ? "" : moment(cursor, span / 500, length);
    this.legend.show(cursor, this.device);
  };
}
