// What python/jobvitals/widgets.py shows in a notebook: cells to explore, a live plot, or a flame graph.
import { addFigure, type Chart } from "./chart";
import { box, element, picker } from "./dom";
import { Explorer } from "./explorer";
import { FlameGraph } from "./flame";
import type { FlameModel } from "./flame-model";
import type { CellLevel, Source } from "./model";
import type { Band } from "./painters";
import { levelPanels } from "./rows";
import { Timeline } from "./timeline";
import { followAnchor } from "./widget-anchor";
import { type Kernel, whenKernelEnds } from "./widget-kernel";

interface Choice {
  first: number;
  last: number | null;
  hide_idle: boolean;
}

interface State {
  kind: "explorer" | "live" | "flame";
  /** JSON: a flame graph's model, or else an object with `levels`. */
  content: string;
  status: string;
  /** The class of the output's element in which it draws itself. */
  anchor: string;
  /** Of a live plot; 0 once no more updates will come. */
  every_seconds: number;
  level: string;
  cells: { index: number; prompt: number | null; code: string }[];
  choice: Choice;
}

/** The part of anywidget's model that we use. */
interface Model {
  get<Key extends keyof State>(key: Key): State[Key];
  set<Key extends keyof State>(key: Key, value: State[Key]): void;
  save_changes(): void;
  on(event: string, listener: (message: { status: string }) => void): void;
  /** JupyterLab's has the kernel. */
  widget_manager?: { kernel?: Kernel | null };
}

interface View {
  /** For a change of theme. */
  redraw?(): void;
  loseKernel?(): void;
  destroy(): void;
}

const WAITING = "Waiting for the kernel…";
const GONE = "The kernel has ended";
/** A live plot counts as paused when it has missed so many updates, and a little time. */
const MISSED_UPDATES = 2;
const GRACE_SECONDS = 3;

function levelsOf(model: Model): CellLevel[] {
  return (JSON.parse(model.get("content")) as { levels: CellLevel[] }).levels;
}

function bandsOf(level: CellLevel | undefined, unfinished: string): Band[] {
  return (level?.bands ?? []).map((band) => ({
    ...band,
    name: `Cell ${band.cell}${band.is_unfinished ? unfinished : ""}`,
    shortName: String(band.cell),
    standsApart: true,
  }));
}

function sourceOf(model: Model): Source {
  return { name: "", recording: 0, offset_seconds: 0, levels: levelsOf(model) };
}

function cellPickers(model: Model, choose: (change: Partial<Choice>) => void): HTMLElement[] {
  const [cells, choice] = [model.get("cells"), model.get("choice")];
  if (!cells.length) return [];
  const names = cells.map(
    ({ index, prompt, code }) => `${index}${prompt === null ? "" : ` (In [${prompt}])`}: ${code}`,
  );
  const place = (index: number | null): number => cells.findIndex((cell) => cell.index === index);
  const idle = element("input", { type: "checkbox", checked: choice.hide_idle });
  idle.onchange = () => choose({ hide_idle: idle.checked });
  return [
    picker("From cell", names, Math.max(place(choice.first), 0), (position) => {
      const first = cells[position]?.index ?? 0;
      choose({ first, last: Math.max(model.get("choice").last ?? first, first) });
    }),
    picker("To cell", names, place(choice.last), (position) => {
      const last = cells[position]?.index ?? 0;
      choose({ last, first: Math.min(model.get("choice").first, last) });
    }),
    element("label", { className: "jv-picker" }, idle, "Hide idle time"),
  ];
}

function showExplorer(root: HTMLElement, model: Model): View {
  const status = element("span", { className: "jv-status", role: "status" });
  const controls = box(
    "jv-row jv-cells",
    ...cellPickers(model, (change) => {
      status.textContent = WAITING;
      model.set("choice", { ...model.get("choice"), ...change });
      model.save_changes();
    }),
    status,
  );
  const explorer = new Explorer(
    [sourceOf(model)],
    (_, level) => bandsOf(level as CellLevel, " (unfinished)"),
    { process: "process", user: "user", system: "system", slurm: "slurm" },
  );
  root.append(controls, explorer.node);
  explorer.open({ source: 0, level: model.get("level") });
  model.on("change:content", () => explorer.replace([sourceOf(model)]));
  model.on("msg:custom", (message) => (status.textContent = message.status));
  model.on("change:choice", () => {
    const { first, last } = model.get("choice");
    const indices = model.get("cells").map((cell) => cell.index);
    controls
      .querySelectorAll("select")
      .forEach((select, at) => (select.selectedIndex = indices.indexOf((at ? last : first) ?? 0)));
  });
  return {
    redraw: () => explorer.redraw(),
    destroy: () => explorer.destroy(),
    loseKernel: () => {
      status.textContent = GONE;
      for (const control of controls.querySelectorAll<HTMLInputElement>("input, select"))
        control.disabled = true;
    },
  };
}

function showLive(root: HTMLElement, model: Model): View {
  const status = element("p", { className: "jv-hint jv-status" });
  const grid = box("jv-charts");
  let charts: Chart[] = [];
  let silence: number | undefined;
  const destroy = (): void => charts.splice(0).forEach((chart) => chart.destroy());
  // Not every front end tells of a kernel's end, and none tells of a C call that holds the GIL.
  const hear = (): void => {
    const [every, time] = [model.get("every_seconds"), new Date().toLocaleTimeString()];
    status.textContent = model.get("status");
    clearTimeout(silence);
    if (every)
      silence = setTimeout(
        () => (status.textContent = `Paused: the kernel has sent nothing since ${time}`),
        Math.min(1000 * (MISSED_UPDATES * every + GRACE_SECONDS), 2 ** 31 - 1),
      );
  };
  const loseKernel = (): void => {
    clearTimeout(silence);
    status.textContent = GONE;
  };
  const redraw = (): void => {
    const [level] = levelsOf(model);
    if (!level || !root.isConnected) return;
    const timeline = new Timeline(Math.max(level.rows.ends.at(-1) ?? 0, 1e-3));
    timeline.show(level.from_seconds, timeline.length);
    root.dataset.until = String(timeline.length);
    grid.style.minHeight = `${grid.offsetHeight}px`; // or the page would jump
    destroy();
    grid.replaceChildren(level.panels.length ? "" : "No data for these metrics at this level yet.");
    const bands = bandsOf(level, " (running)");
    charts = levelPanels(level).map((panel) =>
      addFigure(grid, panel, level.rows, timeline, { bands }),
    );
    grid.style.minHeight = "";
  };
  root.append(status, grid);
  model.on("change:content", redraw);
  model.on("change:updates", hear);
  model.on("change:status", hear);
  hear();
  redraw();
  return { redraw, destroy, loseKernel };
}

function showFlame(root: HTMLElement, model: Model): View {
  const graph = new FlameGraph();
  root.append(element("h2", {}, model.get("status")), graph.node);
  graph.show(JSON.parse(model.get("content")) as FlameModel);
  return { destroy: () => graph.destroy() };
}

const VIEWS: Record<State["kind"], (root: HTMLElement, model: Model) => View> = {
  explorer: showExplorer,
  live: showLive,
  flame: showFlame,
};

function isDark(): boolean {
  const { dataset, classList } = document.body;
  return dataset.jpThemeLight === "false" || classList.contains("vscode-dark");
}

/** The root need not be in the document yet, although charts must be. Returns how to end it. */
function showIn(root: HTMLElement, model: Model): () => void {
  let isKernelGone = false;
  let view: View | undefined;
  const appearing = new ResizeObserver(() => {
    if (view || !root.clientWidth) return;
    root.classList.toggle("jv-dark", isDark());
    view = VIEWS[model.get("kind")](root, model);
    if (isKernelGone) view.loseKernel?.();
  });
  const stopWatching = whenKernelEnds(model.widget_manager?.kernel, () => {
    isKernelGone = true;
    view?.loseKernel?.();
  });
  const theming = new MutationObserver(() => {
    if (root.classList.contains("jv-dark") === isDark()) return;
    root.classList.toggle("jv-dark", isDark());
    view?.redraw?.();
  });
  appearing.observe(root);
  theming.observe(document.body, { attributeFilter: ["class", "data-jp-theme-light"] });
  return () => {
    appearing.disconnect();
    theming.disconnect();
    stopWatching();
    view?.destroy();
  };
}

/** What anywidget calls: `initialize` once the model exists, and `render` for an output that names it. */
export const widget = {
  initialize({ model }: { model: Model }): (() => void) | undefined {
    // A page that nbconvert exported has models but no kernel, and keeps its pictures.
    if (!model.widget_manager?.kernel || !model.get("anchor")) return undefined;
    const root = box("jv jv-widget");
    const ends = [showIn(root, model), followAnchor(root, model.get("anchor"))];
    return () => ends.forEach((end) => end());
  },
  render({ model, el }: { model: Model; el: HTMLElement }): () => void {
    return showIn(el.appendChild(box("jv jv-widget")), model);
  },
};
