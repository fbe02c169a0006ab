// The test user: what they do, and what the agent says to them.

import { call, userPath } from "./api.js";

/** Each browser has its own, so that two operators do not move one user. */
function ownName() {
  const digits = crypto.getRandomValues(new Uint32Array(1))[0].toString(36).padStart(5, "0");
  return (localStorage.tester ??= `test-${digits.slice(-5)}`);
}

/** "weather=rain, heat=31" as context. A key with no value withdraws it. */
function parseContext(text) {
  const pairs = text.split(/[,;]/).filter((pair) => pair.trim());
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, key, value] = pair.match(/^\s*([^=:]+?)\s*[=:]\s*(.*?)\s*$/) ?? [];
      if (!key) throw new Error(`Write context as key=value, not “${pair.trim()}”.`);
      try {
        return [key, value ? JSON.parse(value) : null];
      } catch {
        return [key, value];
      }
    }),
  );
}

export class Tester {
  id = ownName();
  #shown = new Set();
  #queue = Promise.resolve();

  /** `listener` has `decided(id)`, `offered(item)` and `learned()`. */
  constructor(chat, listener) {
    Object.assign(this, { chat, listener });
  }

  /** Also show what the agent says when the event came from elsewhere, such as curl. */
  async listen() {
    // Short requests and no stream, since a browser has only six connections for all its tabs.
    const { acts } = await call("GET", `${userPath("v1", this.id)}/acts`);
    for (const act of acts) this.#inTurn(() => this.#hear(act));
  }

  move(position, speed, waive) {
    return this.#inTurn(async () => {
      this.chat.remark(`Moved to ${position.lat.toFixed(4)}, ${position.lon.toFixed(4)}.`);
      await this.#send({ type: "location", ...position, speed }, waive);
    });
  }

  setContext(text, waive) {
    return this.#inTurn(async () => {
      const context = parseContext(text);
      this.chat.remark(`Context: ${text}`);
      await this.#send({ type: "context", context }, waive);
    });
  }

  ask() {
    return this.#inTurn(async () => {
      this.chat.user("Suggest something");
      await this.#enrol();
      await this.#decided(
        await call("POST", "v1/decide", { user: this.id, asked: true, may_stay_silent: false }),
      );
    });
  }

  say(text, smallTalk, title = text) {
    return this.#inTurn(async () => {
      this.chat.user(title);
      await this.#enrol();
      const reply = await call("POST", `${userPath("v1", this.id)}/messages`, {
        text,
        small_talk: smallTalk,
      });
      const answer = ({ title, payload }) => ({ title, press: () => this.say(payload, smallTalk, title) });
      this.chat.agent(reply.text, reply.buttons.map(answer));
      await Promise.all([this.listener.learned(), this.listener.offered(reply.item)]);
    });
  }

  erase() {
    return this.#inTurn(async () => {
      await this.#enrol();
      await call("DELETE", userPath("v1", this.id));
      this.chat.clear();
    });
  }

  /** One thing at a time, so that the transcript is in the order in which things happened. */
  #inTurn(action) {
    return (this.#queue = this.#queue
      .then(action)
      .catch((error) => this.chat.remark(error.message, "failure")));
  }

  /** Before every public route, which would take a name that it does not know for a real user's. */
  #enrol() {
    return call("PUT", userPath("console", this.id));
  }

  async #send(event, waive) {
    const { decision, held } = await call("POST", `console/events?waive=${Number(waive)}`, {
      ...event,
      user: this.id,
    });
    if (decision) await this.#decided(decision);
    else this.chat.remark(`Held back: ${held}.`);
  }

  async #decided(decision) {
    if (decision.act) return this.#hear(decision.act);
    this.chat.remark(`Stayed silent: ${decision.reason}.`);
    await this.listener.decided(decision.id);
  }

  async #hear(act) {
    if (this.#shown.has(act.decision)) return;
    this.#shown.add(act.decision);
    this.chat.agent(
      act.text,
      act.buttons.map((answer) => ({ ...answer, press: () => this.#answer(act, answer) })),
    );
    await call("POST", `v1/decisions/${act.decision}/ack`);
    await this.listener.decided(act.decision);
  }

  #answer(act, { title, outcome }) {
    return this.#inTurn(async () => {
      this.chat.user(title);
      const taken = await call("POST", "v1/feedback", { decision: act.decision, user: this.id, outcome });
      const news = taken.status === "settled" ? "Learned" : "Too late: it already counts";
      this.chat.remark(`${news} as ${taken.outcome}.`);
      await this.listener.learned();
    });
  }
}
