// Editing a dashboard. The draft is dropped only when it is saved, or when the user says so.
import { box, button, type Child, element } from "../dom";
import { CONFLICT, explain, Failure, isSignedOut, put } from "./api";
import type { Card } from "./card";
import { iconButton } from "./icons";
import { LibraryDialog } from "./library-dialog";
import { mergePanels } from "./merge-panels";
import type { LibraryPanel, Saved } from "./model";
import { signInAgain } from "./sign-in";

const MOVES: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const NOT_SAVED = "Not saved, but your changes are still here.";
const MAYBE_SAVED = "It may not be saved, and your changes are still here.";

/** A proxy's own page of error is no answer either. */
function isUnanswered(trouble: unknown): boolean {
  return trouble instanceof Failure && !trouble.content;
}

/** What is saved, if a save was refused for that. */
function otherVersion(trouble: unknown): Saved | null {
  const isConflict = trouble instanceof Failure && trouble.status === CONFLICT;
  const theirs = isConflict ? (trouble.content as Saved | null) : null;
  return theirs?.problem ? null : theirs;
}

export class Editor {
  readonly opener = button("Edit", () => this.begin());
  readonly node = box("jv-editor");
  /** A reply that was asked for before the latest save is out of date. */
  saves = 0;
  private readonly message = box("");
  private readonly status = element("output", { className: "jv-muted" });
  private readonly adder = button("Add panel", () => this.dialog.open());
  private readonly saver = button("Save dashboard", () => void this.save(), "jv-primary");
  private readonly bar: HTMLFieldSetElement;
  private readonly dialog: LibraryDialog;
  /** While there is a draft, it is what the draft began from. */
  private saved: Saved | null = null;
  private draft: string[] | null = null;
  /** What was sent in saves that got no reply, and so may have been saved. */
  private readonly unanswered = new Set<string>();
  private dragged: string | null = null;

  constructor(
    private readonly name: string,
    private readonly library: Map<string, LibraryPanel>,
    private readonly show: (keys: string[]) => void,
  ) {
    this.dialog = new LibraryDialog(
      [...library.values()],
      (key) => this.keys.includes(key),
      (key) => (this.keys.includes(key) ? this.remove(key) : this.add(key)),
    );
    this.bar = element(
      "fieldset",
      { className: "jv-edit-bar", hidden: true },
      element("strong", {}, `Editing every ${name}'s dashboard`),
      this.status,
      this.adder,
      button("Use the default", () => this.change(this.saved?.default_panels ?? [], "")),
      button("Cancel", () => this.end()),
      this.saver,
    );
    this.node.append(this.bar, this.message, this.dialog.node);
    addEventListener("beforeunload", (event) => {
      if (JSON.stringify(this.keys) !== JSON.stringify(this.saved?.panels ?? []))
        event.preventDefault();
    });
  }

  get keys(): string[] {
    return this.draft ?? this.saved?.panels ?? [];
  }

  /** What the server has now. */
  note(saved: Saved): void {
    if (this.draft) return;
    if (saved.problem !== this.saved?.problem) this.warn(saved.problem);
    this.saved = saved;
    this.unanswered.clear();
  }

  equip(card: Card): void {
    const { key, title, node } = card;
    const moveBy = (steps: number): void => this.move(key, this.keys.indexOf(key) + steps);
    const grip = iconButton("grip", `Move ${title}: drag, or use the arrow keys`, () =>
      grip.focus(),
    );
    grip.onkeydown = (event) => {
      if (!(event.key in MOVES)) return;
      event.preventDefault();
      moveBy(MOVES[event.key] ?? 0);
    };
    // Firefox drags no button.
    const handle = element("span", { draggable: true, className: "jv-grip" }, grip);
    handle.ondragstart = (event) => {
      this.dragged = key;
      event.dataTransfer?.setData("text/plain", title);
      event.dataTransfer?.setDragImage(node, node.clientWidth - 100, 16);
    };
    handle.ondragend = () => (this.dragged = null);
    node.ondragover = (event) => {
      if (this.dragged === null) return;
      event.preventDefault();
      node.classList.add("jv-target");
    };
    node.ondragleave = () => node.classList.remove("jv-target");
    node.ondrop = (event) => {
      event.preventDefault();
      node.classList.remove("jv-target");
      if (this.dragged !== null) this.move(this.dragged, this.keys.indexOf(key));
    };
    card.tools.append(
      handle,
      iconButton("left", `Move ${title} earlier`, () => moveBy(-1)),
      iconButton("right", `Move ${title} later`, () => moveBy(1)),
      iconButton("close", `Remove ${title}`, () => {
        this.remove(key);
        this.adder.focus({ preventScroll: true });
      }),
    );
  }

  private titleOf(key: string): string {
    return this.library.get(key)?.title ?? key;
  }

  private change(keys: string[], news: string): void {
    if (this.bar.disabled) return;
    this.draft = keys;
    this.status.value = news;
    this.show(keys);
  }

  private add(key: string): void {
    this.change([...this.keys, key], `${this.titleOf(key)} is added at the end`);
  }

  private remove(key: string): void {
    const others = this.keys.filter((other) => other !== key);
    this.change(others, `${this.titleOf(key)} is removed`);
  }

  private move(key: string, place: number): void {
    if (place < 0 || place >= this.keys.length) return;
    const keys = this.keys.filter((other) => other !== key);
    keys.splice(place, 0, key);
    this.change(keys, `${this.titleOf(key)} is now ${place + 1} of ${keys.length}`);
  }

  private setEditing(isEditing: boolean): void {
    this.bar.hidden = !isEditing;
    this.opener.disabled = isEditing;
    this.node.classList.toggle("jv-editing", isEditing);
    (isEditing ? this.adder : this.opener).focus({ preventScroll: true });
  }

  private begin(): void {
    if (!this.saved) return;
    this.change(this.keys, "");
    this.setEditing(true);
  }

  private end(): void {
    this.draft = null;
    this.warn(this.saved?.problem ?? null);
    this.setEditing(false);
    this.show(this.keys);
  }

  private warn(text: string | null, ...choices: Child[]): void {
    const notice = box("jv-notice jv-problem", element("p", {}, text), ...choices);
    notice.role = "alert";
    this.message.replaceChildren(text ? notice : "");
  }

  private async save(): Promise<void> {
    this.bar.disabled = true;
    try {
      this.saved = await this.send();
      this.saves++;
      this.unanswered.clear();
      this.end();
    } catch (trouble) {
      const theirs = otherVersion(trouble);
      if (theirs) this.offerChoices(theirs);
      else if (isSignedOut(trouble)) {
        const { text, way } = signInAgain(trouble, () => void this.save());
        this.warn(`${NOT_SAVED} ${text}`, way);
      } else this.warn(`${isUnanswered(trouble) ? MAYBE_SAVED : NOT_SAVED} ${explain(trouble)}`);
    }
    this.bar.disabled = false;
  }

  /** A conflict with an earlier save from this page is none. */
  private async send(): Promise<Saved> {
    const edit = { revision: this.saved?.revision, panels: this.keys };
    try {
      return await put<Saved>(`dashboards/${this.name}`, edit);
    } catch (trouble) {
      if (isUnanswered(trouble)) this.unanswered.add(JSON.stringify(edit.panels));
      const theirs = otherVersion(trouble);
      if (!theirs || !this.unanswered.delete(JSON.stringify(theirs.panels))) throw trouble;
      this.saved = theirs;
      return this.send();
    }
  }

  private offerChoices(theirs: Saved): void {
    const base = this.saved?.panels ?? [];
    const added = theirs.panels.filter((key) => !base.includes(key));
    const removed = base.filter((key) => !theirs.panels.includes(key));
    const list = (verb: string, keys: string[]): string[] =>
      keys.length ? [`${verb} ${keys.map((key) => this.titleOf(key)).join(", ")}`] : [];
    const theirChanges = [...list("added", added), ...list("removed", removed)].join(" and ");
    const choice = (label: string, proceed: () => void): Child =>
      button(label, () => {
        this.saved = theirs;
        this.warn(null);
        proceed();
      });
    const combine = (): void => {
      this.change(mergePanels(base, this.keys, theirs.panels), "Combined, and not yet saved");
      this.saver.focus();
    };
    this.warn(
      `Not saved: someone else has ${theirChanges || "reordered the panels"} meanwhile. ` +
        "Your changes are still here.",
      choice("Combine both", combine),
      choice("Replace theirs", () => void this.save()),
      choice("Discard mine", () => this.end()),
    );
  }
}
