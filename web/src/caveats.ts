// What the figures lack.
import { element } from "./dom";
import type { Summary } from "./model";

function byReason(label: string, reasons: Record<string, unknown>): HTMLElement[] {
  const names = new Map<string, string[]>();
  for (const [name, reason] of Object.entries(reasons))
    names.set(String(reason), [...(names.get(String(reason)) ?? []), name]);
  return [...names].map(([reason, keys]) =>
    element(
      "li",
      {},
      element("strong", {}, `${label}: `),
      element("code", {}, keys.join(", ")),
      `: ${reason}`,
    ),
  );
}

export function caveats(
  summary: Pick<Summary, "missing" | "lower_bounds" | "unavailable">,
): HTMLElement | null {
  const losses = summary.missing.map((loss) =>
    element("li", {}, element("strong", {}, "Incomplete: "), loss),
  );
  const items = [
    ...losses,
    ...byReason("Lower bound", summary.lower_bounds ?? {}),
    ...byReason("Unavailable", summary.unavailable),
  ];
  if (!items.length) return null;
  const open =
    losses.length > 0 ||
    Object.keys(summary.unavailable).some((name) => name.startsWith("collector "));
  return element(
    "details",
    { className: "jv-caveats", open },
    element("summary", {}, `What was not measured (${items.length})`),
    element("ul", {}, ...items),
  );
}
