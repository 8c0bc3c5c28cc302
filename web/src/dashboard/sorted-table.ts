// A table that can be sorted and searched, with both kept in the address.
import { box, button, type Child, element } from "../dom";
import type { Figure } from "../model";
import { amend, currentState } from "./state";

const ROWS_AT_FIRST = 50;
const natural = new Intl.Collator("en", { numeric: true });

export interface Field<Item> {
  key: string;
  heading: string;
  /** To sort by. Texts are searched too. */
  value: (item: Item) => Figure | string | undefined;
  cell: (item: Item) => Child;
  isText?: boolean;
  hint?: string;
}

export class SortedTable<Item> {
  private readonly search = element("input", { type: "search" });
  private readonly count = element("span");
  private readonly head = element("tr");
  private readonly body = element("tbody");
  private readonly more = button("", () => {
    this.limit *= 10;
    this.draw();
  });
  private readonly headings = new Map<Field<Item>, HTMLElement>();
  private items: Item[] = [];
  private limit = ROWS_AT_FIRST;
  readonly node: HTMLElement;

  /** The items come in the order `givenOrder`: a field's key, after a minus for highest first. */
  constructor(
    title: string,
    private readonly fields: Field<Item>[],
    private readonly givenOrder: string,
  ) {
    this.search.placeholder = this.search.ariaLabel = `Search ${title.toLowerCase()}`;
    this.search.oninput = () => {
      amend({ search: this.search.value || undefined });
      this.draw();
    };
    for (const field of fields) {
      const sorter = button(field.heading, () => this.sortBy(field));
      const className = field.isText ? "jv-text" : "";
      const title = field.hint ?? "";
      this.headings.set(field, element("th", { scope: "col", className, title }, sorter));
    }
    this.head.append(...this.headings.values());
    this.node = element(
      "article",
      { className: "jv-card jv-listing" },
      box("jv-card-head", element("h2", {}, title), this.count, this.search),
      box("jv-table", element("table", {}, element("thead", {}, this.head), this.body), this.more),
    );
  }

  show(items: Item[]): void {
    this.items = items;
    const search = currentState().search ?? "";
    if (search !== this.search.value) this.search.value = search;
    this.draw();
  }

  private order(): string {
    return currentState().sort ?? this.givenOrder;
  }

  private sortBy({ key, isText }: Field<Item>): void {
    const [first, second] = isText ? [key, `-${key}`] : [`-${key}`, key];
    amend({ sort: this.order() === first ? second : first });
    this.draw();
  }

  /** What is unknown comes last, either way. */
  private sorted(items: Item[]): Item[] {
    const order = this.order();
    const sign = order.startsWith("-") ? -1 : 1;
    const field = this.fields.find(({ key }) => key === order.replace(/^-/, ""));
    for (const [other, heading] of this.headings)
      heading.ariaSort = other !== field ? null : sign < 0 ? "descending" : "ascending";
    if (!field || order === this.givenOrder) return items;
    return items.sort((one, other) => {
      const [a, b] = [field.value(one), field.value(other)];
      if (a == null || b == null) return Number(a == null) - Number(b == null);
      return sign * (field.isText ? natural.compare(`${a}`, `${b}`) : Number(a) - Number(b));
    });
  }

  private draw(): void {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const texts = this.fields.filter((field) => field.isText);
    const found = this.items.filter((item) => {
      const text = texts.map((field) => field.value(item) ?? "").join(" ");
      return words.every((word) => text.toLowerCase().includes(word));
    });
    const filled = this.fields.filter((field) =>
      this.items.some((item) => field.value(item) != null),
    );
    for (const [field, heading] of this.headings) heading.hidden = !filled.includes(field);
    const row = (item: Item): HTMLElement =>
      element(
        "tr",
        {},
        ...filled.map(({ cell, isText }) =>
          element("td", { className: isText ? "jv-text" : "" }, cell(item)),
        ),
      );
    const focused = this.body.querySelector(":focus")?.textContent;
    this.body.replaceChildren(...this.sorted(found).slice(0, this.limit).map(row));
    const links = [...this.body.querySelectorAll("a")];
    links.find((link) => link.textContent === focused)?.focus({ preventScroll: true });
    this.count.textContent = `${words.length ? `${found.length} of ` : ""}${this.items.length}`;
    this.more.hidden = found.length <= this.limit;
    this.more.textContent = `Show more of ${found.length}`;
  }
}
