// The library of panels, to search and to add from.
import { box, button, element } from "../dom";
import type { LibraryPanel } from "./model";

// What people type, and the library's words for it.
const SYNONYMS = new Map(
  Object.entries({
    vram: ["gpu memory", "device memory"],
    hbm: ["gpu memory", "device memory"],
    ram: ["memory"],
    rss: ["memory"],
    usage: ["utiliz", "utilis", " use", "fullness", "space"],
    utilization: ["utilis"],
    utilisation: ["utiliz"],
    disk: ["storage", "file system", "filesystem"],
    io: ["i/o"],
    throughput: ["bandwidth", "traffic"],
    bandwidth: ["traffic"],
    nic: ["network"],
    ethernet: ["network"],
    watt: ["power"],
    frequency: ["clock"],
    flamegraph: ["flame"],
    profiling: ["profile"],
    stack: ["flame"],
  }),
);

/** What a word may stand for, also if it is a plural. */
function spellings(word: string): string[] {
  const forms = word.length > 3 ? [word, word.replace(/s$/, "")] : [word];
  return forms.flatMap((form) => [form, ...(SYNONYMS.get(form) ?? [])]);
}

function kindOf({ type, unit }: LibraryPanel): string {
  return type === "lines" ? unit : type === "flame" ? "flame graph" : type;
}

function sectionOf({ group, section }: LibraryPanel): string {
  return section ? `${group} / ${section}` : group;
}

export class LibraryDialog {
  private readonly search = element("input", { type: "search", placeholder: "Search the library" });
  private readonly count = element("output", { className: "jv-muted" });
  private readonly list = box("jv-shelves");
  readonly node: HTMLDialogElement;

  constructor(
    private readonly panels: LibraryPanel[],
    private readonly isShown: (key: string) => boolean,
    private readonly toggle: (key: string) => void,
  ) {
    this.search.ariaLabel = this.search.placeholder;
    this.search.oninput = () => this.fill();
    this.search.onkeydown = ({ key }) => {
      const first = this.list.querySelector("button");
      if (key === "Enter" && first?.ariaPressed === "false") first.click();
    };
    this.node = element(
      "dialog",
      { className: "jv-library", ariaLabel: "Panel library" },
      box(
        "jv-library-head",
        this.search,
        this.count,
        button("Done", () => this.node.close(), "jv-primary"),
      ),
      this.list,
    );
  }

  open(): void {
    this.search.value = "";
    this.fill();
    this.node.showModal();
  }

  /** Those with the words in their title come first. */
  private find(): Map<string, LibraryPanel[]> {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const holds = (text: string): boolean =>
      words.every((word) => spellings(word).some((one) => text.toLowerCase().includes(one)));
    const shelves = new Map<string, LibraryPanel[]>(words.length ? [["Best matches", []]] : []);
    for (const panel of this.panels) {
      if (
        !holds(
          [panel.title, panel.key, kindOf(panel), sectionOf(panel), panel.description].join(" "),
        )
      )
        continue;
      const shelf = words.length && holds(panel.title) ? "Best matches" : sectionOf(panel);
      shelves.set(shelf, [...(shelves.get(shelf) ?? []), panel]);
    }
    return shelves;
  }

  private fill(): void {
    const shelves = [...this.find()].filter(([, panels]) => panels.length);
    const found = shelves.reduce((sum, [, panels]) => sum + panels.length, 0);
    this.count.value = `${found} of ${this.panels.length} panels`;
    this.list.replaceChildren(
      ...shelves.flatMap(([name, panels]) => [
        element("h3", {}, name),
        ...panels.map((panel) => this.entry(panel)),
      ]),
      found ? "" : element("p", { className: "jv-muted" }, "No panel has all of these words."),
    );
    this.list.scrollTop = 0;
  }

  private entry(panel: LibraryPanel): HTMLElement {
    const { key, title, description } = panel;
    const state = element("em");
    const node = element(
      "button",
      { type: "button" },
      box("", element("strong", {}, title), element("span", {}, kindOf(panel)), state),
      element("p", {}, description),
    );
    const showState = (): void => {
      node.ariaPressed = String(this.isShown(key));
      state.textContent = this.isShown(key) ? "Added" : "Add";
    };
    node.dataset.key = key;
    node.onclick = () => {
      this.toggle(key);
      showState();
    };
    showState();
    return node;
  }
}
