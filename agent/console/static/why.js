// One decision, explained from its stored record alone.

import { lookUp } from "./api.js";
import { byId, clipped, element, styled } from "./dom.js";
import { intervals, row } from "./intervals.js";
import { count, counted, moment, percent, signed, standing, timeOfDay } from "./words.js";

const [MOST_CANDIDATES, MOST_MEMORIES, MOST_VETOES, MOST_NAMES] = [5, 8, 20, 8];
const SELF_EVIDENT = new Set(["daypart", "weekday", "motion"]);

const heading = (title, aside) =>
  element("h3", "heading", element("span", "", title), element("span", "", aside));
const more = (hidden) => (hidden > 0 ? ` and ${count(hidden)} more` : "");

function bestCandidates({ candidates, means, spreads, probabilities, chosen }) {
  return candidates
    .map((id, index) => ({ id, mean: means[index], spread: spreads[index], chance: probabilities[index] }))
    .sort((a, b) => (b.id === chosen) - (a.id === chosen) || b.chance - a.chance || b.mean - a.mean)
    .slice(0, MOST_CANDIDATES);
}

function vetoesByReason({ vetoes }) {
  return [...Map.groupBy(Object.keys(vetoes), (id) => vetoes[id])].slice(0, MOST_VETOES);
}

/** A function from id to item, for all that the explanation names. */
export function itemsOf(decision) {
  return lookUp([
    decision.chosen,
    decision.credited,
    ...bestCandidates(decision).map(({ id }) => id),
    ...vetoesByReason(decision).flatMap(([, ids]) => ids.slice(0, MOST_NAMES)),
    ...decision.memories.slice(0, MOST_MEMORIES).map(({ kind, about }) => kind === "answer" && about),
  ]);
}

function summary(decision, item) {
  const { probability, reason, outcome, reward, cause, credited, delivery_detail: detail } = decision;
  const sentences = [
    reason && `${reason[0].toUpperCase()}${reason.slice(1)}.`,
    decision.candidates.length &&
      `Drawn from ${counted(decision.candidates.length, "candidate")} with a chance of ${percent(probability)}.`,
    decision.chosen && !decision.item && `It would have been ${item(decision.chosen).name}.`,
    outcome && reward !== null && `Reward ${signed(reward)}, by ${cause}.`,
    credited && credited !== decision.chosen && `Credited to ${item(credited).name}.`,
    outcome === "undelivered" && detail,
  ];
  return element("p", "faint", sentences.filter(Boolean).join(" "));
}

function context(decision) {
  const chips = Object.entries(decision.context).map(([key, value]) => {
    if (key === "hour" && typeof value === "number")
      return clipped(`local time ${timeOfDay(value)}`, "badge");
    return clipped(SELF_EVIDENT.has(key) ? `${value}` : `${key}: ${value}`, "badge");
  });
  return element("div", "chips", ...chips);
}

function candidates(decision, item) {
  if (!decision.candidates.length) return [];
  const estimate = (label, chosen, { mean, spread, chance }) => {
    return {
      label,
      mean,
      spread,
      figure: percent(chance),
      tone: chosen ? "" : "neutral",
      className: chosen ? "chosen" : "",
    };
  };
  const rows = bestCandidates(decision).map((score) =>
    estimate(item(score.id).name, score.id === decision.chosen, score),
  );
  if (decision.may_stay_silent) {
    rows.push(
      estimate("Stay silent", decision.chosen === null, { mean: 0, spread: 0, chance: decision.silence }),
    );
  }
  return [heading("Candidates", "expected reward, 90% interval · chance"), intervals(rows)];
}

function vetoes(decision, item) {
  const rows = vetoesByReason(decision).map(([reason, ids]) => {
    const names = ids.slice(0, MOST_NAMES).map((id) => item(id).name);
    const listed = names.join(", ") + more(ids.length - MOST_NAMES);
    return element("li", "", element("span", "badge refused", reason), element("span", "", listed));
  });
  return [heading("Vetoes"), rows.length ? element("ul", "vetoes", ...rows) : element("p", "faint", "None.")];
}

function memories(decision, item) {
  const shown = decision.memories.slice(0, MOST_MEMORIES);
  const heaviest = Math.max(...shown.map(({ weight }) => Math.abs(weight)));
  const rows = shown.map(({ kind, about, reward, at, weight }) => {
    const [sign, tone] =
      kind !== "answer" ? ["•", "neutral"] : reward > 0 ? ["✓", "accepted"] : ["✗", "refused"];
    const share = styled(element("i", "share"), { width: `${(100 * Math.abs(weight)) / heaviest}%` });
    const made = row(`${sign} ${kind === "answer" ? item(about).name : about}`, [share], signed(weight), {
      tone,
    });
    made.title = [kind, at !== null && moment(at), reward !== null && `reward ${signed(reward)}`]
      .filter(Boolean)
      .join(", ");
    return made;
  });
  const list = rows.length ? element("ol", "memories", ...rows) : element("p", "faint", "None.");
  return [heading("Memories attended to", rows.length && "weight"), list];
}

/** `waived` is the hold that a real user would have met. */
export function showWhy(decision, item, waived) {
  byId("why-about").textContent = decision ? `${decision.user} · ${moment(decision.at)}` : "";
  if (!decision) {
    byId("why").replaceChildren(
      element("p", "empty", "Move the test user, or pick a decision from the list."),
    );
    return;
  }
  const title = decision.item === null ? "Stayed silent" : `Suggested ${item(decision.item).name}`;
  const word = standing(decision);
  const parts = [
    element("div", "verdict", element("strong", "", title), element("span", `badge ${word}`, word)),
    summary(decision, item),
    context(decision),
    waived && element("p", "waived", `A real user would have heard nothing: ${waived}.`),
    ...candidates(decision, item),
    ...vetoes(decision, item),
    ...memories(decision, item),
  ];
  byId("why").replaceChildren(...parts.filter(Boolean));
}
