// A panel's lines over time, with a legend that picks among them.
import type uPlot from "uplot";
import { box, type Child, element } from "../dom";
import type { Figure } from "../model";
import { lineColor, paletteOf } from "../palette";
import type { Timeline } from "../timeline";
import { stamp } from "./clock";
import type { LinesData, PanelInfo } from "./model";
import { TimePlot } from "./time-plot";
import { briefly, inUnit, isInBytes } from "./units";

const COLORS = [
  ...["#2f7ed8", "#e8821e", "#2fa36b", "#d6455d", "#8d63d8", "#12a5b8"],
  ...["#c9a400", "#d360b5", "#7a9a2e", "#9a6a4f", "#5b6fd6", "#7d8a99"],
];
const TIP_LINES = 10;
const FILLED_LINES = 2;
const FILL_STRENGTH = 0.32;
const STACK_STRENGTH = 0.75;
const HEADROOM = 1.08;
const BINARY_STEPS = Array.from({ length: 64 }, (_, power) => 2 ** power);

function swatch(color: string): HTMLElement {
  const node = element("i", { className: "jv-swatch" });
  node.style.background = color;
  return node;
}

function faint(rgb: string, strength: number): string {
  return rgb.replace(")", `,${strength})`);
}

function fade({ ctx, bbox }: uPlot, rgb: string, strength: number): CanvasGradient {
  const gradient = ctx.createLinearGradient(0, bbox.top || 0, 0, bbox.top + bbox.height || 0);
  gradient.addColorStop(0, faint(rgb, strength));
  gradient.addColorStop(1, faint(rgb, strength / 8));
  return gradient;
}

/** A line with no value lies on the one below, which keeps a floor under those above it. */
function stacked(columns: Figure[][]): Figure[][] {
  let tops: Figure[] = (columns[0] ?? []).map((_, at) =>
    columns.some((values) => values[at] !== null) ? 0 : null,
  );
  return columns.map(
    (values) => (tops = tops.map((top, at) => (top === null ? null : top + (values[at] ?? 0)))),
  );
}

/** Lines are picked and coloured by their labels, so equal ones are numbered. */
function toldApart(lines: LinesData["lines"]): LinesData["lines"] {
  const seen = new Map<string, number>();
  return lines.map((line) => {
    const count = (seen.get(line.label) ?? 0) + 1;
    seen.set(line.label, count);
    return count > 1 ? { ...line, label: `${line.label} (${count})` } : line;
  });
}

/** A value with no neighbour has no line to lie on. */
function lonePoints(plot: uPlot, series: number): number[] {
  const values = [...(plot.data[series] ?? [])];
  return values.flatMap((value, at) =>
    value != null && values[at - 1] == null && values[at + 1] == null ? [at] : [],
  );
}

export class Lines {
  readonly node: HTMLElement;
  private readonly plot: TimePlot;
  private readonly legend = box("jv-keys");
  private readonly leftOut = element("span", { className: "jv-muted" });
  private data: LinesData = { first: 0, step: 1, lines: [], lines_left_out: 0 };
  private colors: string[] = [];
  /** Labels in the order of their colours, so that a line keeps its own when others go. */
  private known: string[] = [];
  private values: HTMLElement[] = [];
  /** The labels of the lines to show; none for all. */
  private picked = new Set<string>();
  private look = "";

  constructor(
    private readonly info: PanelInfo,
    private readonly timeline: Timeline,
  ) {
    this.plot = new TimePlot(timeline, {
      label: `Chart of ${info.title}`,
      options: () => this.options(),
      axis: {
        space: 30,
        ...(isInBytes(info.unit) && { incrs: BINARY_STEPS }),
        values: (_, splits) => splits.map((split) => briefly(split, info.unit)),
      },
      tip: (time) => this.tip(time),
    });
    this.node = box("jv-lines", this.plot.node, this.legend);
    timeline.onCursor.add(this.showValues);
  }

  show(given: LinesData): void {
    const data = (this.data = { ...given, lines: toldApart(given.lines) });
    const palette = paletteOf(document.body);
    const labels = data.lines.map((line) => line.label);
    this.picked = new Set(labels.filter((label) => this.picked.has(label)));
    const known = [...new Set([...this.known, ...labels])];
    this.known = known.length <= COLORS.length ? known : labels;
    this.colors = data.lines.map(({ color, label }) =>
      lineColor(color ?? COLORS[this.known.indexOf(label) % COLORS.length] ?? "", palette),
    );
    const look = JSON.stringify([labels, this.colors, palette.isDark]);
    const isRestyled = look !== this.look;
    this.look = look;
    if (isRestyled) this.listKeys();
    this.leftOut.textContent = data.lines_left_out ? `and ${data.lines_left_out} lower lines` : "";
    this.draw(isRestyled);
    this.showValues();
  }

  destroy(): void {
    this.timeline.onCursor.delete(this.showValues);
    this.plot.destroy();
  }

  private shown(): number[] {
    return this.data.lines.flatMap(({ label }, at) =>
      !this.picked.size || this.picked.has(label) ? [at] : [],
    );
  }

  private draw(isRestyled: boolean): void {
    const { first, step, lines } = this.data;
    const shown = this.shown();
    const times = (lines[0]?.values ?? []).map((_, at) => first + (at + 0.5) * step);
    const own = shown.map((at) => lines[at]?.values ?? []);
    const columns = this.info.stacks_lines ? stacked(own) : own;
    this.legend
      .querySelectorAll("button")
      .forEach((key, at) => (key.ariaPressed = String(shown.includes(at))));
    this.plot.draw([times, ...columns], isRestyled);
  }

  private options(): Partial<uPlot.Options> {
    const { stacks_lines, y_min, y_max } = this.info;
    const shown = this.shown();
    const series = shown.map((at): uPlot.Series => {
      const color = this.colors[at] ?? "";
      return {
        stroke: color,
        // In a stack, the line of a series that is 0 would hide the one below it.
        width: stacks_lines ? 0 : shown.length > COLORS.length ? 1 : 1.6,
        fill: stacks_lines
          ? faint(color, STACK_STRENGTH)
          : shown.length <= FILLED_LINES
            ? (plot) => fade(plot, color, FILL_STRENGTH / shown.length)
            : undefined,
        points: { show: false, filter: lonePoints, size: 5, fill: color },
      };
    });
    const range = (_: uPlot, least: Figure, most: Figure): [number, number] => {
      const low = y_min ?? Math.min(HEADROOM * (least ?? 0), 0);
      // A limit gives way a little, so that a line at 100.3% stays in sight.
      const high =
        y_max === null
          ? HEADROOM * (most ?? 0)
          : Math.min(Math.max(y_max, most ?? y_max), low + HEADROOM * (y_max - low));
      return [low, high > low ? high : low + 1];
    };
    return {
      series: [{}, ...series],
      bands: stacks_lines ? shown.slice(1).map((_, at) => ({ series: [at + 2, at + 1] })) : [],
      scales: { y: { range } },
    };
  }

  private listKeys(): void {
    this.values = this.data.lines.map(() => element("b"));
    const keys = this.data.lines.map(({ label }, at) =>
      element(
        "button",
        {
          type: "button",
          title: "Show only this line. With Shift, add or remove it.",
          onclick: (event) => this.pick(label, event.shiftKey || event.ctrlKey || event.metaKey),
        },
        swatch(this.colors[at] ?? ""),
        element("span", {}, label),
        this.values[at],
      ),
    );
    this.legend.replaceChildren(...keys, this.leftOut);
  }

  private pick(label: string, keepsOthers: boolean): void {
    if (!keepsOthers && (this.picked.size > 1 || !this.picked.has(label))) this.picked.clear();
    if (!this.picked.delete(label)) this.picked.add(label);
    this.draw(true);
  }

  private stepAt(time: number): number {
    return Math.floor((time - this.data.first) / this.data.step);
  }

  private tip(time: number): Child[] {
    const step = this.stepAt(time);
    const found = this.shown()
      .flatMap((at) => {
        const value = this.data.lines[at]?.values[step];
        return value == null ? [] : [{ at, value }];
      })
      .sort((a, b) => b.value - a.value);
    return [
      element("time", {}, stamp(this.data.first + step * this.data.step)),
      ...found
        .slice(0, TIP_LINES)
        .map(({ at, value }) =>
          box(
            "jv-tip-row",
            swatch(this.colors[at] ?? ""),
            element("span", {}, this.data.lines[at]?.label),
            element("b", {}, inUnit(value, this.info.unit)),
          ),
        ),
      found.length > TIP_LINES && box("jv-muted", `and ${found.length - TIP_LINES} lower`),
      !found.length && box("jv-muted", "No data"),
    ];
  }

  /** Those at the cursor, or else the latest. */
  private readonly showValues = (): void => {
    const { cursor } = this.timeline;
    this.data.lines.forEach((line, at) => {
      const value = cursor === null ? line.last : line.values[this.stepAt(cursor)];
      this.values[at]?.replaceChildren(briefly(value, this.info.unit));
    });
  };
}
