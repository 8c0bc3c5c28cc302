// What the server gives us. docs/dashboards.md describes it.
import type { FlameModel } from "../flame-model";
import type { Command, Figure, Finding, Panel, PanelInfo, Rank, Share, TimeSplit } from "../model";

/** In seconds since 1970. */
export interface Range {
  from: number;
  to: number;
}

export interface Settings {
  gpu_hour_price: number;
  currency: string;
  shares: Share[];
  /** Whom a sign-on proxy has named. */
  user: string | null;
  is_admin: boolean;
}

export interface Host {
  host: string;
  first: number;
  last: number;
  cpus: Figure;
  memory_bytes: Figure;
  gpus: { index: number; name: string; is_instance?: boolean }[];
}

export interface Hosts {
  hosts: Host[];
  left_out: { file: string; reason: string }[];
}

export interface LibraryPanel extends PanelInfo {
  group: string;
  section: string;
  type: "lines" | "score" | "flame";
  is_of_gpus?: boolean;
}

export interface Absence {
  cause: "no_hardware" | "no_permission" | "not_collected" | "failed" | "no_data";
  title: string;
  detail: string | null;
}

export interface ScoreData {
  score: Figure;
  gpus: { host: string; gpu: string; score: Figure }[];
  gpu_count: number;
  gpus_unmeasured: number;
  lost_gpus: { host: string; gpu: string; up: number }[];
}

export type PanelData = LibraryPanel & { empty: Absence | null } & (
    | ({ type: "lines"; first: number; step: number } & Panel)
    | ({ type: "score" } & ScoreData)
    | { type: "flame"; flame: FlameModel }
  );

export interface Saved {
  panels: string[];
  default_panels: string[];
  revision: string;
  problem: string | null;
}

interface GpuUse {
  gpu_utilization: Figure;
  gpu_hours: Figure;
  idle_gpu_hours: Figure;
  idle_cost: Figure;
}

export interface FleetHost extends GpuUse {
  host: string;
  last_seen: Figure;
  cpus: Figure;
  memory_bytes: Figure;
  gpus: Figure;
  cpu_utilization: Figure;
  memory_utilization: Figure;
  gpu_sm_activity: Figure;
}

export interface HeatMapData {
  first: number;
  step: number;
  steps: number;
  by: "gpu" | "host";
  rows_left_out: number;
  idlest: { host: string; gpu: string | null; mean: Figure }[];
  rows: { host: string; gpu: string | null; values: Figure[] }[];
}

export interface Fleet extends Range, GpuUse {
  price_per_gpu_hour: Figure;
  hosts: FleetHost[];
  heat_map: HeatMapData;
}

export interface Job {
  job: string;
  label: string;
  scheduler_state: string | null;
  account: string | null;
  partition: string | null;
  user: string;
  /** Several, if the jobs of different users got this id. */
  users?: string[];
  name: string;
  hosts: string[];
  state: "running" | "ended" | "unknown";
  exit_code: Figure;
  start: number;
  last: number;
  wall_seconds: Figure;
  core_limit: Figure;
  cpu_seconds: Figure;
  core_efficiency: Figure;
  idle_core_seconds: Figure;
  memory_peak_bytes: Figure;
  memory_limit_bytes: Figure;
  io_read_bytes: Figure;
  io_write_bytes: Figure;
  gpus: Figure;
  gpu_name: string | null;
  gpu_indices?: number[] | null;
  gpu_utilization: Figure;
  idle_gpu_seconds: Figure;
  waste: Figure;
  waste_is_upper_bound: boolean;
  attempts: number;
  lower_bounds: Record<string, string>;
  findings: Finding[];
  /** A job that an earlier release stored in ClickHouse lacks these. */
  time_split?: TimeSplit | null;
  network_received_bytes?: Figure;
  network_sent_bytes?: Figure;
  /** The list of all jobs lacks these too. */
  commands?: Command[] | null;
  ranks?: Rank[] | null;
}

export type Facet = "user" | "account" | "partition" | "state" | "finding";

/** Of the facets, it has the one that the jobs are grouped by. */
export interface JobGroup extends Partial<Record<Facet, string | null>> {
  jobs: number;
  waste: Figure;
  waste_is_upper_bound: boolean;
  wall_seconds: Figure;
  cpu_seconds: Figure;
  gpu_seconds: Figure;
  core_efficiency: Figure;
  memory_efficiency: Figure;
  gpu_utilization: Figure;
}

export interface JobArray extends JobGroup {
  array: string;
  /** The most wasteful one. */
  task: Job;
  states: Record<string, number>;
  memory_peak_bytes: Figure;
}

export interface JobList {
  jobs: Job[];
  arrays?: JobArray[];
  groups?: JobGroup[];
  choices: Partial<Record<Facet, Record<string, number>>>;
  matched: number;
}
