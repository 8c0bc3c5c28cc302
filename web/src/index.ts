// The bundle's public face: the global `jobvitals`.
import "uplot/dist/uPlot.min.css";
import "./styles.css";
import type { Report } from "./model";
import { showReport } from "./report";

export { findings, nextRun, verdict } from "./advice";
export { Chart } from "./chart";
export { efficiency } from "./efficiency";
export { Explorer } from "./explorer";
export { phaseTable, table } from "./tables";
export { Timeline } from "./timeline";
export { renderWidget } from "./widget";
export { showReport };

/** For the page that `jobvitals report` writes. */
export function showPage(): void {
  const report = JSON.parse(document.getElementById("jobvitals-data")?.textContent ?? "") as Report;
  document.body.classList.add("jv-page");
  showReport(document.body, report);
}
