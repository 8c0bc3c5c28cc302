// The utilisation of every GPU over time, as a chart with a row for each.
import { Chart, FRAME_PIXELS } from "../chart";
import type { Line, Panel } from "../model";
import { evenRows } from "../rows";
import type { Timeline } from "../timeline";
import type { HeatMapData } from "./model";
import { go, toView } from "./state";

const ROW_PIXELS = 22;
const LOWEST_PIXELS = 66;
const HIGHEST_PIXELS = 520;

function panelOf({ rows }: HeatMapData): Panel {
  const look = { color: null, width: 0, dash: "solid", steps: true, last: null } as const;
  return {
    ...{ key: "fleet", title: "GPU utilization", description: "", unit: "%", y_min: 0, y_max: 100 },
    ...{ heat_map: true, stacks_lines: false, limit: null, limit_label: "", lines_left_out: 0 },
    lines: rows.map(({ host, gpu, values }) => ({
      ...look,
      label: gpu ? `${host} GPU ${gpu}` : host,
      labels: { host, gpu: gpu ?? "" },
      values,
    })),
  };
}

function open({ labels: { host, gpu } }: Line): void {
  go(toView("host", { host, gpu: gpu ? [gpu] : [] }));
}

export class HeatMap {
  private chart: Chart | null = null;

  constructor(private readonly timeline: Timeline) {}

  showIn(parent: HTMLElement, data: HeatMapData): void {
    const [panel, rows] = [panelOf(data), evenRows(data.first, data.step, data.steps)];
    const chart = (this.chart ??= new Chart(panel, rows, this.timeline, { open }));
    if (chart.node.parentNode !== parent) parent.replaceChildren(chart.node);
    // No row gets less than a pixel, or it might not be drawn.
    const count = data.rows.length;
    const height = Math.max(Math.min(count * ROW_PIXELS, HIGHEST_PIXELS), LOWEST_PIXELS, count);
    chart.area.style.height = `${height + FRAME_PIXELS}px`;
    chart.show(panel, rows);
  }
}
