// The list of decisions, newest first.

import { get, lookUp } from "./api.js";
import { button, byId, clipped, element, latestOnly } from "./dom.js";
import { clock, moment, standing } from "./words.js";

const PAGE = 25;

export class Log {
  #query = {};
  #decisions = [];
  #selected = null;
  #showing = "";

  constructor(onPick) {
    this.onPick = onPick;
    byId("older").onclick = () => this.#turnTo({ ...this.#query, before: this.#decisions.at(-1).number });
    byId("newest").onclick = () => this.filter(this.#query.user);
  }

  filter(user) {
    return this.#turnTo(user ? { user } : {});
  }

  select(id) {
    this.#selected = id;
    for (const row of byId("log").querySelectorAll("button")) row.ariaCurrent = String(row.value === id);
  }

  find(id) {
    return this.#decisions.find((decision) => decision.id === id);
  }

  refresh = latestOnly(
    async () => {
      const { decisions } = await get("v1/decisions", { ...this.#query, limit: PAGE });
      const showing = JSON.stringify([this.#query, decisions.map(({ id, outcome }) => [id, outcome])]);
      // Left alone while nothing has changed, so that the keyboard's focus stays where it is.
      return (
        showing !== this.#showing && {
          showing,
          decisions,
          item: await lookUp(decisions.map(({ item }) => item)),
        }
      );
    },
    (page) => page && this.#show(page),
  );

  async #turnTo(query) {
    this.#query = query;
    await this.refresh();
    byId("log").parentElement.scrollTop = 0;
  }

  #show({ showing, decisions, item }) {
    [this.#showing, this.#decisions] = [showing, decisions];
    const rows = decisions.map((decision) => {
      const word = standing(decision);
      const cells = [
        Object.assign(element("time", "faint", clock(decision.at)), { title: moment(decision.at) }),
        clipped(decision.user, decision.test ? "test" : "faint"),
        decision.item === null ? clipped(decision.reason, "faint") : clipped(item(decision.item).name),
        element("span", `badge ${word}`, word),
      ];
      return element(
        "li",
        "",
        Object.assign(
          button("", () => this.onPick(decision.id), ...cells),
          { value: decision.id },
        ),
      );
    });
    byId("log").replaceChildren(...(rows.length ? rows : [element("li", "empty", "No decisions.")]));
    byId("older").hidden = rows.length < PAGE;
    byId("newest").hidden = !("before" in this.#query);
    this.select(this.#selected);
  }
}
