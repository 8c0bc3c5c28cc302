// The utilisation of every GPU over time, a row for each.
import type uPlot from "uplot";
import { box, type Child, element } from "../dom";
import { paintHeatMap } from "../painters";
import type { Palette } from "../palette";
import type { Timeline } from "../timeline";
import { stampRange } from "./clock";
import type { HeatMapData } from "./model";
import { go, toView } from "./state";
import { TimePlot } from "./time-plot";
import { inUnit } from "./units";

const ROW_PIXELS = 22;
const LABEL_PIXELS = 14;
const LABEL_END_LETTERS = 14;
const FRAME_PIXELS = 36;
const LOWEST_PIXELS = 66;
const HIGHEST_PIXELS = 520;
const SEAMS_FROM_PIXELS = 6;
const CLICK_PIXELS = 4;

type Row = HeatMapData["rows"][number];

function nameOf({ host, gpu }: Row): string {
  return gpu ? `${host} · ${gpu}` : host;
}

export class HeatMap {
  private readonly plot: TimePlot;
  private data: HeatMapData | null = null;
  /** The lowest first, as the axis runs. */
  private rows: Row[] = [];
  readonly node: HTMLElement;

  constructor(timeline: Timeline) {
    const climb = (rows: number): void => {
      this.plot.level = Math.min(Math.max(this.plot.level + rows, 0), this.rows.length - 1);
      timeline.point(timeline.cursor ?? timeline.from);
    };
    this.plot = new TimePlot(timeline, {
      label: "Heat map of GPU utilization",
      options: (palette) => ({
        series: [{}, {}],
        scales: { y: { range: () => [0, this.rows.length] } },
        hooks: { drawAxes: [(plot) => this.paint(plot, palette)] },
      }),
      axis: {
        grid: { show: false },
        splits: () => this.labelled(),
        values: (_, splits) => splits.map((level) => this.labelAt(level)),
      },
      tip: (time, level) => this.tip(time, level),
      keys: { ArrowUp: () => climb(1), ArrowDown: () => climb(-1), Enter: () => this.open() },
    });
    this.node = this.plot.node;
    let pressedAt = 0;
    this.node.onpointerdown = ({ clientX }) => void (pressedAt = clientX);
    this.node.onclick = ({ clientX }) => {
      if (Math.abs(clientX - pressedAt) < CLICK_PIXELS && timeline.cursor !== null) this.open();
    };
  }

  show(data: HeatMapData, isRestyled: boolean): void {
    this.data = data;
    this.rows = [...data.rows].reverse();
    this.node.style.height = `${this.height() + FRAME_PIXELS}px`;
    const times = [data.first, data.first + data.steps * data.step];
    this.plot.draw([times, [null, null]], isRestyled);
  }

  /** No row gets less than a pixel, or it might not be drawn. */
  private height(): number {
    const rows = this.rows.length;
    return Math.max(Math.min(rows * ROW_PIXELS, HIGHEST_PIXELS), LOWEST_PIXELS, rows);
  }

  private labelled(): number[] {
    const every = Math.ceil((LABEL_PIXELS * this.rows.length) / this.height());
    const top = this.rows.length - 1;
    return this.rows.flatMap((_, at) => ((top - at) % every ? [] : [at + 0.5]));
  }

  private labelAt(level: number): string {
    const row = this.rows[Math.floor(level)];
    const name = row ? nameOf(row) : "";
    // Hosts differ at the start of a name with a domain, and at the end of one without.
    const [start, end] = [name.slice(0, LABEL_END_LETTERS), name.slice(-LABEL_END_LETTERS)];
    return name.length > 2 * LABEL_END_LETTERS ? `${start}…${end}` : name;
  }

  private paint(plot: uPlot, palette: Palette): void {
    const { data, rows } = this;
    if (!data) return;
    const ends = Array.from({ length: data.steps }, (_, at) => data.first + (at + 1) * data.step);
    paintHeatMap(
      plot,
      { ends, starts: { 0: data.first }, reduced: false },
      rows.map(({ values }) => ({ steps: true, mean: values })),
      { factor: 1, y_min: 0, y_max: 100 },
      palette,
    );
    const { left, width, height } = plot.bbox;
    if (height / rows.length < SEAMS_FROM_PIXELS * devicePixelRatio) return;
    rows.forEach((row, at) => {
      const seam = (row.host === rows[at - 1]?.host ? 1 : 3) * devicePixelRatio;
      plot.ctx.clearRect(left, Math.round(plot.valToPos(at, "y", true) - seam / 2), width, seam);
    });
  }

  private tip(time: number, level: number): Child[] {
    const { data } = this;
    const row = this.rows[Math.floor(level)];
    if (!data || !row) return [];
    const step = Math.floor((time - data.first) / data.step);
    const start = data.first + step * data.step;
    return [
      element("time", {}, stampRange(start, start + data.step)),
      box(
        "jv-tip-row",
        element("span", {}, row.gpu ? `${row.host}, GPU ${row.gpu}` : row.host),
        element("b", {}, inUnit(row.values[step], "%")),
      ),
    ];
  }

  private open(): void {
    const row = this.rows[Math.floor(this.plot.level)];
    if (row) go(toView("host", { host: row.host, gpu: row.gpu ? [row.gpu] : [] }));
  }
}
