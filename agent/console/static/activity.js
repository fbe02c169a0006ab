// Acceptance, silence and delivery over time: a line for each rate, over bars for how many it rests on.

import { get } from "./api.js";
import { byId, clipped, element, latestOnly, shape } from "./dom.js";
import { clock, count, day, moment, percent } from "./words.js";

const RATES = {
  acceptance: ["accepted", "seen"],
  silence: ["silent", "decisions"],
  delivery: ["delivered", "sent"],
};
const BARS_REACH = 0.4; // of the plot's height

const across = (share) => `${100 * share}%`;
const up = (share) => `${100 - 100 * share}%`;

function plot(periods, { since, step }) {
  const busiest = Math.max(1, ...periods.map(([, total]) => total));
  const axis = [0, 0.5, 1].flatMap((share) => [
    shape("line", { x1: 0, x2: "100%", y1: up(share), y2: up(share) }),
    shape("text", { x: -5, y: up(share) }, percent(share)),
  ]);
  const points = periods.map(
    ([hits, total], index) => total && { x: across((index + 0.5) / periods.length), y: up(hits / total) },
  );
  const marks = periods.flatMap(([hits, total], index) => {
    if (!total) return [];
    const [point, before, height] = [
      points[index],
      points.slice(0, index).findLast(Boolean),
      (BARS_REACH * total) / busiest,
    ];
    const title = () =>
      shape("title", {}, `From ${moment(since + index * step)}: ${count(hits)} of ${count(total)}`);
    const [x, width] = [index + 0.1, 0.8].map((slots) => across(slots / periods.length));
    return [
      shape("rect", { x, width, y: up(height), height: across(height) }, title()),
      ...(before
        ? [shape("line", { class: "trend", x1: before.x, y1: before.y, x2: point.x, y2: point.y })]
        : []),
      shape("circle", { cx: point.x, cy: point.y, r: 2 }, title()),
    ];
  });
  return element("div", "plot", shape("svg", {}, ...axis, ...marks));
}

function figure(rate, activity) {
  const [periods, [what, base]] = [activity.rates[rate], RATES[rate]];
  const [hits, total] = [0, 1].map((part) => periods.reduce((sum, period) => sum + period[part], 0));
  const start = (activity.step > 3600 ? day : clock)(activity.since);
  return element(
    "figure",
    `rate ${rate}`,
    element("figcaption", "", element("strong", "", total ? percent(hits / total) : "–"), what),
    element("small", "clip", clipped(`of ${count(total)} ${base}`)),
    plot(periods, activity),
    element("div", "ends", element("small", "", start), element("small", "", "now")),
  );
}

export const refreshActivity = latestOnly(
  () => get("console/activity", byId("span").value),
  (activity) => {
    const figures = Object.keys(RATES).map((rate) => figure(rate, activity));
    const nothing = element(
      "p",
      "empty",
      "Acceptance, silence and delivery appear here. No real user had a decision in this span.",
    );
    byId("activity").replaceChildren(
      ...(activity.rates.silence.some(([, total]) => total) ? figures : [nothing]),
    );
  },
);
