// What has been learned of one user.

import { byId, element } from "./dom.js";
import { intervals } from "./intervals.js";
import { signed } from "./words.js";

export function showTastes(user, { known, tastes }) {
  byId("tastes-about").textContent = tastes.length ? `${user} · 90% intervals` : user;
  // The strongest come into view first, likes or dislikes.
  const estimates = tastes
    .toSorted((a, b) => Math.abs(b.mean) - Math.abs(a.mean))
    .map((taste) => {
      const tone = Math.abs(taste.mean) < 0.005 ? "neutral" : taste.mean > 0 ? "accepted" : "refused";
      return { ...taste, figure: signed(taste.mean), tone };
    });
  const nothing = known
    ? "The learner reports no tastes for this user."
    : "Nothing is known of this user yet.";
  byId("tastes").replaceChildren(estimates.length ? intervals(estimates) : element("p", "empty", nothing));
}
