// Small drawings, so that nothing depends on the system's fonts.
import { element } from "../dom";

const PATHS = {
  pulse: "M3 13h4l2.5-7 5 13 2.5-6h4",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
  refresh: "M20 12a8 8 0 1 1-2.4-5.7M19 3v4.5h-4.5",
  zoomOut: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 21 21M8 10.5h5",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  close: "M6 6l12 12M18 6 6 18",
  grip: "M5 7h14M5 12h14M5 17h14",
  about: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 11v5.5M12 7.5v.1",
  chip: "M6 6h12v12H6zM10 3v3M14 3v3M10 18v3M14 18v3M3 10h3M3 14h3M18 10h3M18 14h3",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  off: "M12 3v8M7 6a8 8 0 1 0 10 0",
  warning: "M12 4 2.5 20h19zM12 10v4.5M12 17.5v.1",
};

export type IconName = keyof typeof PATHS;

export function shape(
  tag: string,
  attributes: Record<string, string>,
  ...children: Node[]
): Element {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function icon(name: IconName): Element {
  const attributes = { class: "jv-icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return shape("svg", attributes, shape("path", { d: PATHS[name] }));
}

export function iconButton(name: IconName, label: string, onclick: () => void): HTMLButtonElement {
  return element(
    "button",
    { type: "button", className: "jv-icon-button", title: label, ariaLabel: label, onclick },
    icon(name),
  );
}
