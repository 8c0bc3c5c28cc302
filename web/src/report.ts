// The report: the components, in the order in which a reader needs them.
import { findings, nextRun, verdict } from "./advice";
import { caveats } from "./caveats";
import { box, type Child, element, section } from "./dom";
import { efficiency } from "./efficiency";
import { Explorer, type Place } from "./explorer";
import { FlameGraph } from "./flame";
import { bytes, duration } from "./format";
import type { FlamePage, Gpu, Report, Source, Summary } from "./model";
import type { Band } from "./painters";
import { gpuTable, phaseTable, type Ranked, ranking, recordingTable } from "./tables";
import { themePicker } from "./theme";

function recordingsOf(summary: Summary): Summary[] {
  return summary.recordings ?? [summary];
}

function nameOf(recording: Summary, whole: Summary): string {
  return !whole.recordings ? "" : `${whole.imbalance ? recording.node : recording.file}: `;
}

function placeOf(report: Report, recording: number | null): Place {
  const source = Math.max(
    report.sources.findIndex((one) => one.recording === recording),
    0,
  );
  return { source, level: recordingsOf(report.summary)[recording ?? 0]?.judged_level };
}

/** A job's script marks only its own node, but its phases hold for all. */
function bandsOf(report: Report, source: Source): Band[] {
  const phasesOf = (one: Source): Band[] =>
    recordingsOf(report.summary)[one.recording ?? -1]?.phases ?? [];
  const lenders = report.summary.imbalance ? [source, ...report.sources] : [source];
  const lender = lenders.find((one) => phasesOf(one).length) ?? source;
  const shift = lender.offset_seconds - source.offset_seconds;
  return phasesOf(lender).map(({ name, from_seconds, to_seconds }) => ({
    name,
    from_seconds: from_seconds + shift,
    to_seconds: to_seconds + shift,
  }));
}

function heading(report: Report, themes: HTMLElement): HTMLElement {
  const { start_time, wall_seconds, exit_code, complete } = report.summary;
  const started =
    start_time !== null &&
    Math.abs(start_time) < 1e12 &&
    new Date(1000 * start_time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });
  const facts = [
    started && `Started ${started}`,
    `ran ${duration(wall_seconds)}`,
    exit_code !== null && `exit status ${exit_code}`,
    !complete && "recording incomplete",
  ];
  return element(
    "header",
    {},
    box("", element("h1", {}, report.title), element("p", {}, facts.filter(Boolean).join(" · "))),
    themes,
  );
}

function phases(report: Report, explorer: Explorer): Child[] {
  const marked = recordingsOf(report.summary).flatMap((one, at) =>
    one.phases?.length ? [{ one, at }] : [],
  );
  return (report.summary.imbalance ? marked.slice(0, 1) : marked).map(({ one, at }) =>
    section(
      `${nameOf(one, report.summary)}Phases`,
      phaseTable(one.phases ?? [], (phase) =>
        explorer.reveal({ source: placeOf(report, at).source }, phase),
      ),
    ),
  );
}

function gpus(whole: Summary): Child {
  const all = recordingsOf(whole).flatMap((one) =>
    (one.gpus ?? []).map((gpu): [string, Gpu] => [nameOf(one, whole), gpu]),
  );
  return all.length > 0 && section("GPUs", gpuTable(all));
}

function commands(whole: Summary): Child {
  const byCpu: Ranked[] = [];
  const byMemory: Ranked[] = [];
  for (const one of recordingsOf(whole)) {
    const job = one.levels?.[one.judged_level ?? ""] ?? one;
    const place = nameOf(one, whole);
    job.top_cpu?.forEach((top) => byCpu.push([place + top.command, top.cpu_seconds]));
    job.top_memory?.forEach((top) => byMemory.push([place + top.command, top.memory_peak_bytes]));
    if (job.top_cpu?.length && job.cpu_unnamed_seconds)
      byCpu.push([`${place}(too short-lived to name)`, job.cpu_unnamed_seconds]);
  }
  return (
    byCpu.length + byMemory.length > 0 &&
    section(
      "Top commands",
      box("jv-pair", ranking("CPU time", byCpu, duration), ranking("Peak memory", byMemory, bytes)),
    )
  );
}

/** It follows the charts. Beside those of all nodes, it is of the first node that has one. */
function flames(report: Report, explorer: Explorer): Child {
  const first = report.sources.find((source) => source.flame);
  if (!first) return null;
  const graph = new FlameGraph();
  explorer.onRange.add((charted, { from_seconds, to_seconds }) => {
    const source = charted.recording === null ? first : charted;
    const shift = charted.offset_seconds - source.offset_seconds;
    const range = { from_seconds: from_seconds + shift, to_seconds: to_seconds + shift };
    if (source.flame) graph.show(source.flame, range, report.sources.length > 1 ? source.name : "");
    graph.node.style.display = source.flame ? "" : "none";
  });
  return section("Code that ran in this range", graph.node);
}

export function showFlamePage(root: HTMLElement, { title, flame }: FlamePage): void {
  const graph = new FlameGraph();
  const header = element("header", {}, element("h1", {}, title), themePicker(root));
  root.append(element("main", {}, header, graph.node));
  graph.show(flame);
}

/** `root` must be in the document. */
export function showReport(root: HTMLElement, report: Report): void {
  const { summary } = report;
  const explorer = new Explorer(report.sources, (source) => bandsOf(report, source));
  const themes = themePicker(root, () => explorer.redraw());
  const found = findings(summary, (finding) =>
    explorer.reveal(
      placeOf(report, finding.recordings?.[0] ?? (summary.recordings ? null : 0)),
      finding,
      finding.panel,
    ),
  );
  root.append(
    element(
      "main",
      {},
      heading(report, themes),
      element("section", {}, verdict(summary), found, nextRun(summary)),
      section("Efficiency", efficiency(summary)),
      summary.recordings &&
        section(summary.imbalance ? "Nodes" : "Recordings", recordingTable(summary)),
      section("Over time", explorer.node),
      flames(report, explorer),
      ...phases(report, explorer),
      gpus(summary),
      commands(summary),
      caveats(summary),
    ),
  );
  explorer.open(placeOf(report, summary.imbalance ? null : 0));
}
