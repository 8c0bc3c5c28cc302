// Loads the view again, on request or at an interval.
import { box, element } from "../dom";
import { iconButton } from "./icons";
import { amend } from "./state";

const SECONDS: Record<string, number> = {
  off: 0,
  "1s": 1,
  "5s": 5,
  "10s": 10,
  "30s": 30,
  "1m": 60,
  "5m": 300,
};
const DEFAULT = "10s";
const RETRY_MS = 300;

export class Refresher {
  private readonly select = element("select", { name: "Refresh", ariaLabel: "Refresh every" });
  private timer = 0;
  private isPaused = true;
  readonly node: HTMLElement;

  constructor(private readonly refresh: () => void) {
    for (const value of Object.keys(SECONDS))
      this.select.append(element("option", { value }, value === "off" ? "Off" : value));
    this.select.title = "Refresh every";
    this.select.onchange = () => {
      amend({ refresh: this.select.value });
      if (!this.isPaused) this.resume();
    };
    this.node = box("jv-joined", iconButton("refresh", "Refresh now", refresh), this.select);
  }

  /** While a load is under way, so that slow ones never pile up. */
  pause(interval: string | undefined): void {
    clearTimeout(this.timer);
    this.isPaused = true;
    this.select.value = interval && Object.keys(SECONDS).includes(interval) ? interval : DEFAULT;
  }

  resume(): void {
    clearTimeout(this.timer);
    this.isPaused = false;
    const seconds = SECONDS[this.select.value];
    if (seconds) this.timer = setTimeout(this.fire, 1000 * seconds);
  }

  /** Not for a page that nobody sees, nor under a mouse that clicks or drags. */
  private readonly fire = (): void => {
    if (document.hidden || document.querySelector("main:active"))
      this.timer = setTimeout(this.fire, RETRY_MS);
    else this.refresh();
  };
}
