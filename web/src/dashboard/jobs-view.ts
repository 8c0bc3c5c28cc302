// The jobs that ran in the range, the most wasteful first: filtered, and one by one or in groups.
import { box, button, element } from "../dom";
import { explain, get, getFile, type Query } from "./api";
import { blank } from "./card";
import { facetOf, JobFilters } from "./job-filters";
import { groupTable } from "./job-groups";
import { type JobRow, jobTable } from "./job-table";
import type { Facet, JobGroup, JobList } from "./model";
import type { SortedTable } from "./sorted-table";
import { JOB_FILTERS } from "./state";
import type { Surroundings, View, Visit } from "./view";

const DEFAULT_SECONDS = 86400;
const MOST_ROWS = 1000;
// Without it, Excel takes a CSV file for Latin-1.
const BYTE_ORDER_MARK = "\ufeff";

function nothing(title: string, detail: string): HTMLElement {
  return box("jv-card", blank("clock", title, detail));
}

function remarkOn({ matched, groups, jobs, arrays }: JobList): string {
  const listed = (groups ?? arrays ?? []).reduce((sum, one) => sum + one.jobs, 0);
  const isWhole = groups ? groups.length < MOST_ROWS : listed + jobs.length >= matched;
  const count = `${matched.toLocaleString("en")} ${matched === 1 ? "job" : "jobs"}`;
  return isWhole
    ? ""
    : `${count} ran in this range. The table, and its search, have only the most wasteful.`;
}

export class JobsView implements View {
  private readonly table = jobTable();
  private readonly groupTables: Partial<Record<Facet, SortedTable<JobGroup>>> = {};
  private readonly filters: JobFilters;
  private readonly remark = box("");
  private readonly stage = box("");
  private readonly exporter = button("Export CSV", () => void this.export());
  private readonly none: HTMLElement;
  private readonly noMatch = nothing("No such jobs in this range", "Set a filter back to All.");
  private query: Query = {};
  readonly node = box("", this.remark, this.stage);
  readonly pickers: HTMLElement[];
  readonly actions = [this.exporter];

  constructor({ settings: { user, is_admin } }: Surroundings) {
    this.filters = new JobFilters(is_admin);
    this.pickers = [this.filters.node];
    this.exporter.title = "All that pass the filters, with each task of an array";
    this.none = nothing(
      "No jobs in this range",
      is_admin
        ? "An agent finds batch jobs, containers, and --jobs."
        : `You see the jobs of the user ${user}. Choose a longer range for earlier ones.`,
    );
  }

  expect(): void {
    this.node.ariaBusy = "true";
    this.exporter.disabled = true;
  }

  async load({ state, hosts, signal, settle, latest }: Visit): Promise<void> {
    const range = await settle(latest(DEFAULT_SECONDS, hosts));
    const by = facetOf(state.by);
    const chosen = Object.fromEntries(JOB_FILTERS.map((name) => [name, state[name]]));
    const query = { ...range, ...chosen, by };
    const fold = Number(!by && state.array === undefined);
    const list = await get<JobList>(
      "jobs",
      { ...query, fold, choices: 1, limit: MOST_ROWS },
      signal,
    );
    const isFiltered = JOB_FILTERS.some((name) => state[name] !== undefined);
    const empty = isFiltered ? this.noMatch : this.none;
    const content = !list.matched ? empty : by ? this.showGroups(by, list) : this.showJobs(list);
    if (content.parentNode !== this.stage) this.stage.replaceChildren(content);
    this.filters.show(state, list.choices);
    this.tell("jv-note", remarkOn(list));
    this.query = query;
    this.exporter.disabled = false;
    this.node.ariaBusy = "false";
  }

  private showJobs({ jobs, arrays = [] }: JobList): HTMLElement {
    const rows: JobRow[] = [...arrays, ...jobs];
    this.table.show(rows.sort((one, other) => (other.waste ?? 0) - (one.waste ?? 0)));
    return this.table.node;
  }

  private showGroups(by: Facet, { groups = [] }: JobList): HTMLElement {
    const table = (this.groupTables[by] ??= groupTable(by));
    table.show(groups);
    return table.node;
  }

  private tell(tone: string, text: string): void {
    this.remark.replaceChildren(text && box(`jv-notice ${tone}`, element("p", {}, text)));
  }

  /** A plain link could not send the API's key. */
  private async export(): Promise<void> {
    try {
      const table = await getFile("jobs.csv", this.query);
      const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, table], { type: "text/csv" }));
      const download = this.query.by ? `jobs-by-${String(this.query.by)}.csv` : "jobs.csv";
      element("a", { href, download }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch (trouble) {
      this.tell("jv-problem", `Not exported. ${explain(trouble)}`);
    }
  }
}
