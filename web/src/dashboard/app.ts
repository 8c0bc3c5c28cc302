// The dashboards' frame: the views' tabs, the toolbar, and loading whatever the address says.
import { box, button, element } from "../dom";
import { themePicker } from "../theme";
import { explain, get, isSignedOut } from "./api";
import { timeOfDay } from "./clock";
import { FleetView } from "./fleet-view";
import { HostView } from "./host-view";
import { icon } from "./icons";
import { JobView } from "./job-view";
import { JobsView } from "./jobs-view";
import { LiveTimeline } from "./live-timeline";
import type { Host, Hosts, LibraryPanel, Range, Settings } from "./model";
import { RangePicker } from "./range-picker";
import { Refresher } from "./refresher";
import { rememberKey, signInAgain } from "./sign-in";
import { amend, currentState, forgetToken, link, onStateChange, type State, toView } from "./state";
import type { ViewName } from "./state";
import type { View } from "./view";
import { nearestValid, relativeWish, type Wish } from "./wish";

const TABS: [ViewName, string][] = [
  ["host", "Host"],
  ["fleet", "Fleet"],
  ["jobs", "Jobs"],
];
const FILES_NAMED = 20;

function leftOutNotice(files: Hosts["left_out"]): HTMLElement {
  const count = files.length === 1 ? "1 file" : `${files.length} files`;
  const named = files.slice(0, FILES_NAMED);
  return element(
    "details",
    { className: "jv-notice jv-unknown" },
    element("summary", {}, `${count} could not be read, or only in part`),
    ...named.map(({ file, reason }) => element("p", {}, element("code", {}, file), ` ${reason}`)),
  );
}

class App {
  private readonly timeline = new LiveTimeline();
  private readonly rangePicker = new RangePicker(this.timeline);
  private readonly refresher = new Refresher(() => void this.load(false));
  private readonly tabs = element("nav", { ariaLabel: "Views" });
  private readonly updated = element("span", { className: "jv-muted jv-updated" });
  private readonly user = element("span", { className: "jv-muted jv-user", hidden: true });
  private readonly pickers = box("jv-row");
  private readonly actions = box("jv-row");
  private readonly trouble = box("");
  private readonly remarks = box("");
  private readonly stage = box("");
  private views: Record<ViewName, View> | null = null;
  private view: View | null = null;
  private settings: Settings | null = null;
  private loading = new AbortController();
  private isCurrent = false;
  private troubleText = "";
  private remarked = "";

  constructor(private readonly root: HTMLElement) {
    const themes = themePicker(root, () => this.view?.redraw?.());
    const brand = element(
      "strong",
      { className: "jv-brand" },
      icon("pulse"),
      element("span", {}, "jobvitals"),
    );
    const range = box("jv-row", this.rangePicker.node, this.refresher.node, this.actions);
    const toolbar = box("jv-controls", this.pickers, range);
    root.classList.add("jv-page", "jv-dash");
    root.append(
      element("header", {}, brand, this.tabs, this.updated, this.user, themes),
      toolbar,
      element("main", {}, this.trouble, this.remarks, this.stage),
    );
    new ResizeObserver(() =>
      root.style.setProperty("--jv-controls-height", `${toolbar.offsetHeight}px`),
    ).observe(toolbar);
    onStateChange.add(() => void this.load(true));
    addEventListener("popstate", () => void this.load(true));
  }

  async load(isNewState: boolean): Promise<void> {
    this.loading.abort();
    const { signal } = (this.loading = new AbortController());
    this.isCurrent &&= !isNewState;
    this.refresher.pause(currentState().refresh);
    try {
      this.views ??= await this.makeViews(signal);
      const state = this.allowedState();
      const view = this.views[state.view];
      if (!this.isCurrent) this.showTabs(state);
      if (!this.isCurrent) this.enter(view);
      await this.visit(view, state, signal);
      if (signal.aborted) return;
      this.isCurrent = true;
      this.updated.textContent = `Updated ${timeOfDay(Date.now() / 1000)}`;
      this.showTrouble(null);
    } catch (trouble) {
      if (signal.aborted) return;
      this.showTrouble(trouble);
    }
    this.refresher.resume();
  }

  /** The server would refuse the views of whole hosts to anyone but an admin. */
  private allowedState(): State {
    const { view } = currentState();
    if (!this.settings?.is_admin && (view === "host" || view === "fleet"))
      amend(toView("jobs", { host: undefined }));
    return currentState();
  }

  private async makeViews(signal: AbortSignal): Promise<Record<ViewName, View>> {
    const [settings, { panels }] = await Promise.all([
      get<Settings>("settings", {}, signal),
      get<{ panels: LibraryPanel[] }>("library", {}, signal),
    ]);
    this.settings = settings;
    this.user.hidden = settings.user === null;
    this.user.textContent = `${settings.user ?? ""}${settings.is_admin ? " (admin)" : ""}`;
    const library = new Map(panels.map((panel) => [panel.key, panel]));
    const surroundings = { settings, library, timeline: this.timeline };
    return {
      host: new HostView(surroundings),
      fleet: new FleetView(surroundings),
      jobs: new JobsView(surroundings),
      job: new JobView(surroundings),
    };
  }

  private showTabs({ view: current, job }: State): void {
    const hadFocus = this.tabs.matches(":focus-within");
    const offered = TABS.filter(([view]) => view === "jobs" || this.settings?.is_admin);
    const tabs = offered.map(([view, name]) => {
      const tab = link(toView(view), name);
      tab.ariaCurrent = view === (current === "job" ? "jobs" : current) ? "page" : null;
      return tab;
    });
    this.tabs.replaceChildren(...tabs);
    const tab = tabs.find(({ ariaCurrent }) => ariaCurrent);
    if (hadFocus) tab?.focus();
    document.title = `${current === "job" ? `Job ${job ?? ""}` : tab?.text} - jobvitals`;
  }

  private enter(view: View): void {
    view.expect();
    if (view === this.view) return;
    this.view = view;
    this.timeline.point(null);
    this.pickers.replaceChildren(...view.pickers);
    this.actions.replaceChildren(...view.actions);
    this.stage.replaceChildren(view.node);
    view.redraw?.();
  }

  private async visit(view: View, state: State, signal: AbortSignal): Promise<void> {
    const [known, { to: now }] = await Promise.all([
      get<Hosts>("hosts", { brief: 1 }, signal),
      get<Range>("range", {}, signal),
    ]);
    if (this.settings?.is_admin) this.remark(known);
    this.timeline.setPresent(
      now,
      known.hosts.reduce((time, host) => Math.max(time, host.last), 0),
    );
    const latest = (seconds: number, hosts: Host[]): Wish => {
      const last = hosts.reduce((time, host) => Math.max(time, host.last), 0);
      const first = hosts.reduce((time, host) => Math.min(time, host.first), last);
      return !last || last > now - seconds
        ? relativeWish(seconds)
        : { from: `${Math.floor(Math.max(first, last - seconds))}`, to: `${Math.floor(last) + 1}` };
    };
    const settle = async (otherwise: Wish): Promise<Range> => {
      const wish = state.from
        ? nearestValid({ from: state.from, to: state.to ?? "now" }, now)
        : otherwise;
      const range = await get<Range>("range", { ...wish }, signal);
      this.rangePicker.show(wish, range);
      this.timeline.adopt(range);
      return range;
    };
    await view.load({ state, hosts: known.hosts, now, signal, settle, latest });
  }

  private remark({ hosts, left_out }: Hosts): void {
    const remarked = JSON.stringify([hosts.length > 0, left_out]);
    if (remarked === this.remarked) return;
    this.remarked = remarked;
    const start = "Nothing is recorded yet. Start jobvitals agent on a node, with the same store.";
    this.remarks.replaceChildren(
      hosts.length ? "" : box("jv-notice jv-note", element("p", {}, start)),
      left_out.length ? leftOutNotice(left_out) : "",
    );
  }

  /** What was shown stays only if it is of the address that is current. */
  private showTrouble(trouble: unknown): void {
    const signIn = isSignedOut(trouble) ? signInAgain(trouble) : null;
    const cause = signIn?.text ?? explain(trouble);
    const text = trouble ? `${this.isCurrent ? "This is out of date. " : ""}${cause}` : "";
    this.stage.hidden = Boolean(trouble) && !this.isCurrent;
    if (text === this.troubleText) return;
    this.troubleText = text;
    const way = signIn?.way ?? button("Try again", () => void this.load(false));
    const notice = box("jv-notice jv-problem", element("p", {}, text), way);
    notice.role = "alert";
    this.trouble.replaceChildren(text && notice);
  }
}

/** For the page of `jobvitals serve`. */
export function showDashboard(): void {
  rememberKey(document);
  forgetToken();
  void new App(document.body).load(true);
}
