// The bundle's public face: the global `jobvitals`.
import "uplot/dist/uPlot.min.css";
import "./styles.css";
import "./chart.css";
import "./diagnosis.css";
import "./flame.css";
import "./dashboard/frame.css";
import "./dashboard/panels.css";
import "./dashboard/tables.css";
import "./dashboard/editor.css";
import type { FlamePage, Report } from "./model";
import { showFlamePage, showReport } from "./report";

export { findings, nextRun, verdict } from "./advice";
export { Chart } from "./chart";
export { showDashboard } from "./dashboard/app";
export { efficiency } from "./efficiency";
export { Explorer } from "./explorer";
export { FlameGraph } from "./flame";
export { phaseTable, table } from "./tables";
export { Timeline } from "./timeline";
export { widget } from "./widget";
export { showReport };

/** For the pages that `jobvitals report` and `jobvitals flame` write. */
export function showPage(): void {
  const text = document.getElementById("jobvitals-data")?.textContent ?? "";
  const page = JSON.parse(text) as Report | FlamePage;
  document.body.classList.add("jv-page");
  if ("flame" in page) showFlamePage(document.body, page);
  else showReport(document.body, page);
}
