// A score from 0 to 100 as a dial, beside those of its GPUs.
import { box, element } from "../dom";
import { bar } from "../efficiency";
import { amount, percent } from "../format";
import type { Figure } from "../model";
import { shape } from "./icons";
import type { LibraryPanel, ScoreData } from "./model";

const ARC = "M 19.3 83.5 A 47 47 0 1 1 100.7 83.5";
const FAIR_FROM = 30;
const GOOD_FROM = 70;
const LOST_NAMED = 2;
/** A GPU that answered for less of the time gets no score of its own. */
const LEAST_UP_SHARE = 0.75;
const ROWS_IN_ONE_COLUMN = 4;

function whole(score: Figure): string {
  return amount(score === null ? null : Math.round(score));
}

export function toneOf(score: Figure): string {
  if (score === null) return "jv-unknown";
  const shown = Math.round(score);
  return shown < FAIR_FROM ? "jv-low" : shown < GOOD_FROM ? "jv-fair" : "jv-high";
}

function dial(title: string, score: Figure): HTMLElement {
  const filled = {
    d: ARC,
    pathLength: "100",
    "stroke-dasharray": `${Math.max(score ?? 0, 0)} 200`,
  };
  const node = box(
    `jv-dial ${toneOf(score)}`,
    shape("svg", { viewBox: "0 0 120 92" }, shape("path", { d: ARC }), shape("path", filled)),
    element("strong", {}, whole(score)),
    element("span", {}, "of 100"),
  );
  return Object.assign(node, { role: "meter", ariaLabel: title, ariaValueNow: whole(score) });
}

/** Why the score does not speak for all GPUs, or for all of the time. */
function caveatOf({ gpu_count, gpus_unmeasured, lost_gpus }: ScoreData): string {
  const measured = `The score is of only ${gpu_count - gpus_unmeasured} of ${gpu_count} GPUs.`;
  const lost = lost_gpus
    .slice(0, LOST_NAMED)
    .map(
      ({ host, gpu, up }) => `GPU ${gpu} of ${host} was lost for ${percent(1 - up)} of the time.`,
    );
  const more = lost_gpus.length > LOST_NAMED && `In all, ${lost_gpus.length} GPUs were lost.`;
  return [gpus_unmeasured && measured, ...lost, more].filter(Boolean).join(" ");
}

export function scoreCard(info: LibraryPanel, data: ScoreData): HTMLElement {
  const { score, gpus } = data;
  const caveat = caveatOf(data);
  const hasOneHost = gpus.every(({ host }) => host === gpus[0]?.host);
  const parts = gpus.map(({ host, gpu, score }) => {
    const isLost = data.lost_gpus.some(
      (lost) => lost.host === host && lost.gpu === gpu && lost.up < LEAST_UP_SHARE,
    );
    return box(
      `jv-part ${toneOf(isLost ? null : score)}`,
      element("span", {}, `${hasOneHost ? "" : `${host} `}GPU ${gpu}`),
      bar((score ?? 0) / 100),
      element("b", {}, isLost ? "lost" : whole(score)),
    );
  });
  return box(
    "jv-score",
    dial(info.title, score),
    parts.length
      ? box(parts.length > ROWS_IN_ONE_COLUMN ? "jv-parts jv-many" : "jv-parts", ...parts)
      : element("p", { className: "jv-muted" }, info.description),
    caveat && element("p", { className: "jv-caveat" }, caveat),
  );
}
