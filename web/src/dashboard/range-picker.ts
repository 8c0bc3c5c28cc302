// Chooses the range of time: one that ends now, or any two times.
import { box, button, element } from "../dom";
import { parseStamp, stamp, stampRange } from "./clock";
import { icon, iconButton } from "./icons";
import type { LiveTimeline } from "./live-timeline";
import type { Range } from "./model";
import { go } from "./state";
import { nameOf, RELATIVE, secondsOf, type Wish } from "./wish";

const QUICK = ["1m", "5m", "15m", "1h", "6h", "24h", "2d", "7d", "30d", "90d"];

/** Null for what is no time. */
function parse(text: string): string | null {
  if (RELATIVE.test(text)) return text;
  const time = parseStamp(text);
  return time >= 0 ? String(time) : null;
}

export class RangePicker {
  private readonly label = element("span", {}, "Range");
  private readonly summary = element("summary", { title: "Time range" }, icon("clock"), this.label);
  private readonly from = element("input", { name: "from", spellcheck: false });
  private readonly to = element("input", { name: "to", spellcheck: false });
  private readonly mistake = element("p", { className: "jv-mistake", role: "alert" });
  private readonly menu = element("details", { className: "jv-range-menu" }, this.summary);
  private wish: Wish = { from: "", to: "" };
  readonly node: HTMLElement;

  constructor(private readonly timeline: LiveTimeline) {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const form = element(
      "form",
      {},
      element("label", {}, "From", this.from),
      element("label", {}, "To", this.to),
      element("p", { className: "jv-muted" }, `A date and time in ${zone}, or such as now-90m.`),
      this.mistake,
      element("button", { className: "jv-primary" }, "Apply"),
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      this.apply();
    };
    const quick = QUICK.map((length) => `now-${length}`).map((from) =>
      button(nameOf(from) ?? "", () => this.choose({ from, to: "now" })),
    );
    this.menu.append(box("jv-range-sheet", form, box("jv-quick", ...quick)));
    this.summary.onclick = () => this.fillForm();
    this.menu.addEventListener("keydown", ({ key }) => key === "Escape" && this.close());
    addEventListener("pointerdown", ({ target }) => {
      if (!this.menu.contains(target as Node)) this.menu.open = false;
    });
    this.node = box(
      "jv-joined jv-range-picker",
      iconButton("left", "Earlier", () => timeline.pan(-0.5)),
      this.menu,
      iconButton("right", "Later", () => timeline.pan(0.5)),
      iconButton("zoomOut", "Zoom out", () => timeline.zoom(2)),
    );
  }

  show(wish: Wish, range: Range): void {
    this.wish = wish;
    this.label.textContent =
      wish.to === "now"
        ? (nameOf(wish.from) ?? `Since ${stamp(range.from)}`)
        : stampRange(range.from, range.to);
  }

  private fillForm(): void {
    const written = (time: string): string => (/^\d+$/.test(time) ? stamp(Number(time)) : time);
    this.from.value = written(this.wish.from);
    this.to.value = written(this.wish.to);
    this.mistake.textContent = "";
  }

  private apply(): void {
    const { now } = this.timeline;
    const [from, to] = [parse(this.from.value.trim()), parse(this.to.value.trim())];
    if (from === null || to === null)
      this.mistake.textContent = `Write ${from === null ? "From" : "To"} as 2026-04-01 17:00, or as now-2h.`;
    else if (secondsOf(from, now) >= secondsOf(to, now))
      this.mistake.textContent = "From must be before To.";
    else this.choose({ from, to });
  }

  private choose(wish: Wish): void {
    this.close();
    go(wish);
  }

  private close(): void {
    this.menu.open = false;
    this.summary.focus();
  }
}
