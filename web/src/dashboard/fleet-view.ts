// All hosts at once: what idle GPUs cost, a heat map, and a table.
import { box, element } from "../dom";
import { tile } from "../efficiency";
import { ABSENT, amount, bytes, percent } from "../format";
import { barred } from "../tables";
import { get } from "./api";
import { blank, blankFor } from "./card";
import { graded, hours, isSilent, money, silentSince } from "./cells";
import { stamp, stampRange } from "./clock";
import { HeatMap } from "./heat-map";
import type { Absence, Fleet, FleetHost, PanelData } from "./model";
import { type Field, SortedTable } from "./sorted-table";
import { go, link, type State, toView } from "./state";
import type { Surroundings, View, Visit } from "./view";

const DEFAULT_SECONDS = 3600;
/** A GPU is marked if it was lost for most of so many minutes at the end of the range. */
const LOST_MINUTES = 3;

type FigureKey = Exclude<keyof FleetHost, "host">;

function fields(
  currency: string,
  now: () => number,
  lostOf: (host: string) => number,
): Field<FleetHost>[] {
  const figure = (
    key: FigureKey,
    heading: string,
    show: (value: number) => ReturnType<Field<FleetHost>["cell"]>,
  ): Field<FleetHost> => ({
    key,
    heading,
    value: (host) => host[key],
    cell: ({ [key]: value }) => (value === null ? ABSENT : show(value)),
  });
  return [
    {
      key: "host",
      heading: "Host",
      isText: true,
      value: ({ host }) => host,
      cell: ({ host }) => link(toView("host", { host }), host),
    },
    {
      ...figure("gpus", "GPUs", amount),
      cell: ({ host, gpus }) =>
        lostOf(host)
          ? element("span", { className: "jv-pill jv-problem" }, `${lostOf(host)} of ${gpus} lost`)
          : amount(gpus),
    },
    figure("gpu_utilization", "GPU use", graded),
    figure("gpu_sm_activity", "SM activity", graded),
    figure("idle_gpu_hours", "Idle GPU-hours", hours),
    figure("idle_cost", "Idle cost", (cost) => money(cost, currency)),
    figure("cpus", "CPUs", amount),
    figure("cpu_utilization", "CPU use", (share) => barred(percent(share), share)),
    figure("memory_bytes", "Memory", bytes),
    figure("memory_utilization", "Memory use", (share) => barred(percent(share), share)),
    figure("last_seen", "Last seen", (last) =>
      isSilent(last, now()) ? silentSince(last) : stamp(last),
    ),
  ];
}

/** With a point or a comma. Null for anything else, and for 1,250, which can mean two things. */
function readPrice(typed: string): string | null {
  const text = typed.trim();
  const isPrice = /^(\d{1,9}([.,]\d*)?|[.,]\d+|)$/.test(text) && !/^[1-9]\d{0,2},\d{3}$/.test(text);
  return isPrice ? text.replace(",", ".") : null;
}

export class FleetView implements View {
  private readonly price = element("input", { className: "jv-price", inputMode: "decimal" });
  private readonly tiles = box("jv-tiles");
  private readonly remark = element("span");
  private readonly heatBody = box("jv-body");
  private readonly heatMap: HeatMap;
  private readonly table: SortedTable<FleetHost>;
  private readonly idlest = element("p", { className: "jv-idlest" });
  private now = 0;
  /** The host of each lost GPU. */
  private lost: string[] = [];
  private fleet: Fleet | null = null;
  private absence: Absence | null = null;
  private readonly currency: string;
  readonly node: HTMLElement;
  readonly pickers: HTMLElement[];
  readonly actions = [];

  constructor({ settings, timeline }: Surroundings) {
    this.currency = settings.currency;
    this.heatMap = new HeatMap(timeline);
    this.table = new SortedTable(
      "Hosts",
      fields(
        settings.currency,
        () => this.now,
        (host) => this.lost.filter((one) => one === host).length,
      ),
      "host",
    );
    this.price.onchange = () => {
      const price = readPrice(this.price.value);
      this.price.setCustomValidity(
        price === null ? "Write a price such as 2.50, with no separator between thousands." : "",
      );
      if (this.price.reportValidity()) go({ price: price || undefined });
    };
    this.price.oninput = () => this.price.setCustomValidity("");
    const label = element("span", {}, `Price of a GPU-hour, in ${settings.currency}`);
    this.pickers = [element("label", { className: "jv-joined" }, label, this.price)];
    const heading = box(
      "jv-card-head jv-heat-head",
      element("h2", {}, "GPU Utilization"),
      this.remark,
    );
    const heatCard = element(
      "article",
      { className: "jv-card" },
      heading,
      this.idlest,
      this.heatBody,
    );
    this.node = box("jv-stack", this.tiles, heatCard, this.table.node);
  }

  expect(): void {
    this.node.ariaBusy = "true";
  }

  async load({ state, hosts, now, signal, settle, latest }: Visit): Promise<void> {
    const range = await settle(latest(DEFAULT_SECONDS, hosts));
    const fleet = await get<Fleet>("fleet", { ...range, price: state.price }, signal);
    this.absence = fleet.heat_map.rows.length
      ? null
      : (await get<PanelData>("panels/gpu_utilization_score", { ...range }, signal)).empty;
    [this.fleet, this.now] = [fleet, now];
    if (this.node.ariaBusy === "true" || !this.price.matches(":focus"))
      this.price.value = String(fleet.price_per_gpu_hour ?? "");
    this.showTiles(fleet);
    this.showHeatMap(fleet);
    this.showIdlest(fleet, state.from ? {} : { from: `${range.from}`, to: `${range.to}` });
    this.table.show(fleet.hosts);
    this.node.ariaBusy = "false";
    await this.markLost(fleet, signal);
  }

  redraw(): void {
    if (this.fleet) this.showHeatMap(this.fleet);
  }

  /** After the rest is shown, which need not wait for it. */
  private async markLost(fleet: Fleet, signal: AbortSignal): Promise<void> {
    const end = { from: Math.max(fleet.to - 60 * LOST_MINUTES, fleet.from), to: fleet.to };
    const data = await get<PanelData>("panels/gpu_utilization_score", end, signal);
    const gpus = data.type === "score" && !data.empty ? data.lost_gpus : [];
    const lost = gpus.filter(({ up }) => up < 0.5).map(({ host }) => host);
    if (JSON.stringify(lost) === JSON.stringify(this.lost)) return;
    this.lost = lost;
    this.showTiles(fleet);
    this.table.show(fleet.hosts);
  }

  private showTiles(fleet: Fleet): void {
    const gpus = fleet.hosts.reduce((sum, host) => sum + (host.gpus ?? 0), 0);
    const silent = fleet.hosts.filter((host) => isSilent(host.last_seen, this.now)).length;
    const lost = this.lost.length ? `, ${this.lost.length} lost` : "";
    const price = money(fleet.price_per_gpu_hour, this.currency);
    this.tiles.replaceChildren(
      tile(
        "Hosts",
        amount(fleet.hosts.length),
        `${silent ? `${silent} silent. ` : ""}With ${gpus} ${gpus === 1 ? "GPU" : "GPUs"}${lost}`,
      ),
      tile("GPU utilization", percent(fleet.gpu_utilization), stampRange(fleet.from, fleet.to)),
      tile("Idle GPU-hours", hours(fleet.idle_gpu_hours), `Of ${hours(fleet.gpu_hours)} measured`),
      tile("Cost of idle GPUs", money(fleet.idle_cost, this.currency), `At ${price} a GPU-hour`),
    );
  }

  /** `range` keeps the Host view from opening at its own default. */
  private showIdlest({ heat_map }: Fleet, range: Partial<State>): void {
    const items = heat_map.idlest.map(({ host, gpu, mean }) =>
      element(
        "span",
        {},
        link(
          toView("host", { host, gpu: gpu ? [gpu] : [], ...range }),
          gpu ? `${host} GPU ${gpu}` : host,
        ),
        `: ${amount(mean)}%`,
      ),
    );
    const focused = this.idlest.querySelector(":focus")?.textContent;
    this.idlest.hidden = items.length < 2;
    this.idlest.replaceChildren(element("b", {}, "Idlest"), ...items);
    const links = [...this.idlest.querySelectorAll("a")];
    links.find(({ textContent }) => textContent === focused)?.focus({ preventScroll: true });
  }

  private showHeatMap({ heat_map }: Fleet): void {
    const { rows, by, rows_left_out } = heat_map;
    const leftOut = rows_left_out ? `, but for the ${rows_left_out} busiest` : "";
    this.remark.textContent = rows.length
      ? `A row for each ${by.replace("gpu", "GPU")}${leftOut}`
      : "";
    if (!rows.length) {
      this.heatBody.replaceChildren(
        this.absence ? blankFor(this.absence) : blank("clock", "No data in this range", null),
      );
      return;
    }
    this.heatMap.showIn(this.heatBody, heat_map);
  }
}
