// Builds elements. A string child is always text, never markup.

export type Child = Node | string | null | undefined | false;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child): child is Node | string => Boolean(child)));
  return node;
}

export function box(className: string, ...children: Child[]): HTMLElement {
  return element("div", { className }, ...children);
}

export function section(title: string, ...children: Child[]): HTMLElement {
  return element("section", {}, element("h2", {}, title), ...children);
}

export function button(label: string, onclick: () => void, className = ""): HTMLButtonElement {
  return element("button", { type: "button", className, onclick }, label);
}

/** `choose` gets the position of the option. */
export function picker(
  label: string,
  options: string[],
  chosen: number,
  choose: (position: number) => void,
): HTMLElement {
  const select = element(
    "select",
    { name: label },
    ...options.map((text) => element("option", {}, text)),
  );
  select.selectedIndex = chosen;
  select.onchange = () => choose(select.selectedIndex);
  return element("label", { className: "jv-picker" }, element("span", {}, label), select);
}
