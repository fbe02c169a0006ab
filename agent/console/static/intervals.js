// Rows of estimates, each a dot in a band, on one scale.

import { clipped, element, styled } from "./dom.js";
import { signed } from "./words.js";

const NINETY = 1.645; // standard deviations either side of the mean

export const row = (label, marks, figure, { tone = "", className = "" }) =>
  element(
    "li",
    `row ${className}`,
    clipped(label),
    element("span", `track ${tone}`, ...marks),
    element("span", "", figure),
  );

/** Each estimate has `label`, `mean`, `spread` and `figure`, and perhaps `tone` and `className`. */
export function intervals(estimates) {
  const ends = estimates.map(({ mean, spread }) => [mean - NINETY * spread, mean + NINETY * spread]);
  const [least, most] = [Math.min(0, ...ends.flat()), Math.max(0, ...ends.flat())];
  const at = (value) => (most > least ? (100 * (value - least)) / (most - least) : 50);
  const mark = (className, value, style) =>
    styled(element("i", className), { left: `${at(value)}%`, ...style });
  const rows = estimates.map((estimate, index) => {
    const [low, high] = ends[index];
    const marks = [
      mark("zero", 0),
      mark("band", low, { width: `${at(high) - at(low)}%` }),
      mark("mean", estimate.mean),
    ];
    const made = row(estimate.label, marks, estimate.figure, estimate);
    made.title = `${signed(estimate.mean)}, 90% from ${signed(low)} to ${signed(high)}`;
    return made;
  });
  return element("ol", "", ...rows);
}
