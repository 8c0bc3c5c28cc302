// A chart's legend, which also shows the values under the cursor.
import { box, element } from "./dom";
import { ABSENT, amount } from "./format";
import type { Column, Panel, Rows } from "./model";
import { lineColor, type Palette } from "./palette";
import { rowAt } from "./rows";

function entry(label: string, dash: string, color: string, value?: HTMLElement): HTMLElement {
  const sample = element("i");
  Object.assign(sample.style, { borderTopStyle: dash, borderTopColor: color });
  return box("jv-entry", sample, element("span", {}, label), value);
}

export class Legend {
  readonly node = box("jv-legend");
  private readonly values: HTMLElement[];

  constructor(
    private readonly panel: Panel,
    private readonly rows: Rows,
    private readonly columns: Column[],
    palette: Palette,
  ) {
    this.values = (panel.heat_map ? [null] : panel.lines).map(() => element("b"));
    if (panel.heat_map)
      this.node.append(
        box("jv-entry", amount(panel.y_min), box("jv-heat"), amount(panel.y_max), this.values[0]),
      );
    else
      this.node.append(
        ...panel.lines.map((line, at) =>
          entry(line.label, line.dash, lineColor(line.color, palette), this.values[at]),
        ),
      );
    if (panel.limit !== null && !panel.heat_map)
      this.node.append(entry(panel.limit_label, "dashed", palette.limit));
  }

  private describe(line: number, time: number): string {
    const column = this.columns[line];
    const row = column ? rowAt(this.rows, column, time) : -1;
    const [mean, least, most] = [column?.mean[row], column?.least?.[row], column?.most?.[row]];
    if (mean == null) return ABSENT;
    const shown = (value: number): string => amount(value * this.panel.factor);
    const hasSpread = least != null && most != null && shown(least) !== shown(most);
    return hasSpread ? `${shown(mean)} (${shown(least)} to ${shown(most)})` : shown(mean);
  }

  /** `device` is the line of a heat map that the cursor is on. */
  show(time: number | null, device: number): void {
    const name = this.panel.heat_map ? `${this.panel.lines[device]?.label}: ` : "";
    this.values.forEach((value, line) => {
      value.textContent =
        time === null ? "" : name + this.describe(this.panel.heat_map ? device : line, time);
    });
  }
}
