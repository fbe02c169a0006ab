// The transcript in the chat pane.

import { button, byId, element } from "./dom.js";

const MOST_MESSAGES = 300;

export class Chat {
  #list = byId("messages");

  constructor() {
    this.clear();
  }

  clear() {
    const hint =
      "Drag the blue marker, or click on the map. If the agent has something worth saying, it says it here.";
    this.#list.replaceChildren(element("li", "empty", hint));
  }

  /** Each reply has a `title` and a `press`. Only the latest message can be answered. */
  agent(text, replies = []) {
    const buttons = replies.map(({ title, press }) => button("", press, title));
    const row = Object.assign(element("div", "replies", ...buttons), {
      onclick: ({ target }) => target === row || row.remove(),
    });
    this.#say("agent", text, buttons.length && row);
  }

  user(text) {
    this.#say("user", text);
  }

  remark(text, className = "") {
    this.#add(element("li", `remark ${className}`, text));
  }

  #say(speaker, text, replies) {
    this.#list.querySelector(".replies")?.remove();
    this.#add(element("li", speaker, Object.assign(element("p", "", text), { dir: "auto" }), replies));
  }

  #add(message) {
    const list = this.#list;
    list.querySelector(".empty")?.remove();
    list.append(message);
    if (list.children.length > MOST_MESSAGES) list.firstChild.remove();
    list.scrollTop = list.scrollHeight;
  }
}
