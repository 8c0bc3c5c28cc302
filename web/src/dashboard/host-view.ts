// One host's dashboard, or that of all together.
import { box, button, element } from "../dom";
import { amount, bytes } from "../format";
import { Board } from "./board";
import { isSilent, silentSince } from "./cells";
import { stampRange } from "./clock";
import type { Host, Range } from "./model";
import { amend, currentState, go } from "./state";
import type { Surroundings, View, Visit } from "./view";

const DEFAULT_SECONDS = 15 * 60;

function describe({ cpus, memory_bytes, gpus }: Host): string {
  const boards = gpus.filter((gpu) => !gpu.is_instance);
  const models = [...new Set(boards.map((gpu) => gpu.name))];
  return [
    cpus && `${amount(cpus)} ${cpus === 1 ? "CPU" : "CPUs"}`,
    memory_bytes && bytes(memory_bytes),
    ...models.map((model) => `${boards.filter((gpu) => gpu.name === model).length} × ${model}`),
  ]
    .filter(Boolean)
    .join(" · ");
}

export class HostView implements View {
  private readonly select = element("select", { name: "Host", ariaLabel: "Host" });
  private readonly gpus = element("div", { className: "jv-joined", role: "group" });
  private readonly facts = element("span", { className: "jv-muted jv-host-facts" });
  private readonly silence = element("span");
  private readonly notice = box("");
  private readonly board: Board;
  private listed = "";
  private noticed = "";
  readonly node: HTMLElement;
  readonly pickers: HTMLElement[];
  readonly actions: HTMLElement[];

  constructor({ library, timeline }: Surroundings) {
    this.board = new Board("host", library, timeline);
    this.select.onchange = () => go({ host: this.select.value, gpu: [] });
    this.gpus.ariaLabel = "GPUs";
    const label = element("label", { className: "jv-joined" }, element("span", {}, "Host"));
    label.append(this.select);
    this.pickers = [label, this.gpus, this.silence, this.facts];
    this.actions = [this.board.editor.opener];
    this.node = box("", this.notice, this.board.node);
  }

  expect(): void {
    this.board.expect();
  }

  redraw(): void {
    this.board.redraw();
  }

  async load({ state, hosts, now, signal, settle, latest }: Visit): Promise<void> {
    const newest = hosts.reduce((last, host) => Math.max(last, host.last), 0);
    const name = state.host ?? hosts.find((host) => host.last > newest - DEFAULT_SECONDS)?.host;
    // Otherwise a new host that sorts first would take over at the next refresh.
    if (state.host === undefined && name !== undefined) amend({ host: name });
    const host = hosts.find((one) => one.host === name);
    this.offer(hosts, name ?? "", host, state.gpu);
    this.markGpus(state.gpu);
    this.silence.hidden = !host || !isSilent(host.last, now);
    this.silence.replaceChildren(host && !this.silence.hidden ? silentSince(host.last) : "");
    const range = await settle(latest(DEFAULT_SECONDS, host ? [host] : hosts));
    this.pointToData(name, host, range);
    await this.board.load({ ...range, host: name, gpu: state.gpu }, signal);
  }

  /** Only when they change, since that would close an open list. */
  private offer(hosts: Host[], name: string, host: Host | undefined, chosen: string[]): void {
    const names = [...new Set(["", ...hosts.map((one) => one.host), name])];
    // A choice from the address is always shown, or it would narrow the figures unseen.
    const own = host?.gpus.map((gpu) => String(gpu.index)) ?? [];
    const gpus = [...new Set([...own, ...chosen])];
    const listed = JSON.stringify([names, gpus]);
    if (listed !== this.listed) {
      this.select.replaceChildren(
        ...names.map((value) => element("option", { value }, value || "All hosts")),
      );
      this.gpus.replaceChildren(
        element("span", {}, "GPUs"),
        ...["", ...gpus].map((value) =>
          Object.assign(
            button(value || "All", () => this.toggleGpu(value)),
            { value },
          ),
        ),
      );
    }
    this.listed = listed;
    this.select.value = name;
    this.gpus.hidden = gpus.length < 2 && !chosen.length;
    this.facts.textContent = this.facts.title = host ? describe(host) : "";
  }

  private markGpus(chosen: string[]): void {
    for (const chip of this.gpus.querySelectorAll("button"))
      chip.ariaPressed = String(chip.value ? chosen.includes(chip.value) : !chosen.length);
  }

  private toggleGpu(index: string): void {
    const chosen = new Set(index ? currentState().gpu : []);
    if (index && !chosen.delete(index)) chosen.add(index);
    go({ gpu: [...chosen] });
  }

  private pointToData(name: string | undefined, host: Host | undefined, range: Range): void {
    const isOutside = host && (host.last < range.from || host.first >= range.to);
    const text = isOutside
      ? `${host.host} has data from ${stampRange(host.first, host.last)}, outside this range.`
      : name && !host
        ? `No host is called ${name}.`
        : "";
    if (text === this.noticed) return;
    this.noticed = text;
    const jump =
      isOutside && button("Show it", () => go({ from: `${host.first}`, to: `${host.last + 1}` }));
    this.notice.replaceChildren(text && box("jv-notice jv-note", element("p", {}, text), jump));
  }
}
