// Puts the panes together.

import { refreshActivity } from "./activity.js";
import { get, lookUp, ServiceError, userPath } from "./api.js";
import { Chat } from "./chat.js";
import { byId, latestOnly, onSubmit } from "./dom.js";
import { Log } from "./log.js";
import { PlaceMap } from "./map.js";
import { showTastes } from "./tastes.js";
import { Tester } from "./tester.js";
import { itemsOf, showWhy } from "./why.js";
import { counted } from "./words.js";

const [OFTEN_SECONDS, RARELY_SECONDS, PROBLEM_SECONDS] = [2, 20, 8];

let problemTimer = 0;
function showProblem({ message }) {
  const problem = Object.assign(byId("problem"), { textContent: message, hidden: false });
  clearTimeout(problemTimer);
  problemTimer = setTimeout(() => (problem.hidden = true), 1000 * PROBLEM_SECONDS);
}
addEventListener("error", (event) => showProblem(event.error ?? event));
addEventListener("unhandledrejection", (event) => {
  showProblem(event.reason);
  if (event.reason instanceof ServiceError) event.preventDefault(); // no fault of this page
});

/** Never two at once, and not while nobody is looking. A failure does not end it. */
async function every(seconds, action) {
  try {
    if (!document.hidden) await action();
  } finally {
    setTimeout(every, 1000 * seconds, seconds, action);
  }
}

const portraitOf = (user) => get(userPath("console", user));

// What the panes on the right are about: a user, and perhaps one of their decisions.
let subject = {};
let shown = null; // the decision, as it was when last read
const inspect = latestOnly(
  async (wanted) => {
    let { user, id } = (subject = wanted);
    const decision = id && (await get(`v1/decisions/${id}`));
    user ??= decision.user;
    const [portrait, item] = await Promise.all([portraitOf(user), decision && itemsOf(decision)]);
    return { user, decision, portrait, item };
  },
  ({ user, decision, portrait, item }) => {
    // Only the test user is on the map, and only a change of decision moves the marks on it.
    if (decision?.id !== shown?.id) {
      const own = user === tester.id ? decision : null;
      map.mark(own, own?.item && item(own.item));
    }
    [subject, shown] = [{ user, id: decision?.id }, decision];
    showWhy(decision, item, portrait.waived[decision?.id]);
    showTastes(user, portrait);
    log.select(decision?.id);
  },
);

const log = new Log((id) => inspect({ id }));
const tester = new Tester(new Chat(), {
  decided: (id) => Promise.all([inspect({ id }), log.refresh()]),
  learned: () =>
    Promise.all([inspect(subject.user === tester.id ? subject : { user: tester.id }), log.refresh()]),
  offered: async (id) => map.pointAt(id && (await lookUp([id]))(id)),
});

const [setup, { position }] = await Promise.all([get("console/setup"), portraitOf(tester.id)]);
const [lat, lon] = position ?? setup.centre ?? [0, 0];
const waive = () => byId("waive").checked;
let placed = Boolean(position);
const map = new PlaceMap(setup, { lat, lon }, (to) => {
  placed = true;
  tester.move(to, Number(byId("speed").value), waive());
});

/** Until the marker is first put down, the service does not know where it is. */
function afterPlacing(action) {
  if (!placed && map.setup.places) map.put(map.position);
  action();
}

const smallTalk = Object.assign(byId("small-talk"), {
  checked: setup.small_talk,
  disabled: !setup.small_talk,
});
if (!setup.small_talk) smallTalk.parentElement.title = "Set dialog.smalltalk to a model to turn this on.";
byId("tester").textContent = tester.id;
byId("ask").onclick = () => afterPlacing(() => tester.ask());
byId("choose").onclick = () => afterPlacing(() => tester.say("Help me choose", smallTalk.checked));
byId("span").onchange = refreshActivity;
byId("restart").onclick = async () => {
  await tester.erase();
  placed = false;
  map.clear();
  await Promise.all([inspect({ user: tester.id }), log.refresh()]);
};
onSubmit(byId("say"), (text) => {
  byId("say").reset();
  if (text) afterPlacing(() => tester.say(text, smallTalk.checked));
});
onSubmit(byId("context"), (text) => text && afterPlacing(() => tester.setContext(text, waive())));
onSubmit(byId("filter"), (user) => Promise.all([log.filter(user), inspect({ user: user || tester.id })]));
byId("filter").oninput = ({ target }) => target.value || byId("filter").requestSubmit();
onSubmit(byId("find"), async (words) => {
  const [, lat, lon] = (words.match(/^(-?\d+(?:\.\d+)?)[,;\s]+(-?\d+(?:\.\d+)?)$/) ?? []).map(Number);
  const found =
    Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? { lat, lon } : await get("console/find", { words });
  map.centreOn(found);
  map.put(found);
});

function showHealth({ status, problems = [] }) {
  Object.assign(byId("health"), {
    textContent: status,
    className: `badge ${status}`,
    title: problems.join("\n"),
  });
}

every(OFTEN_SECONDS, async () => {
  const health = await get("health").catch(() => ({ status: "unreachable" }));
  showHealth(health);
  if (health.status === "unreachable") return;
  await Promise.all([log.refresh(), tester.listen()]);
  const listed = log.find(shown?.id);
  if (listed && listed.outcome !== shown.outcome) await inspect(subject);
});
every(RARELY_SECONDS, async () => {
  const [latest] = await Promise.all([get("console/setup"), refreshActivity()]);
  byId("catalog").textContent = counted(latest.items, "item");
  map.describe(latest);
});
await inspect({ user: tester.id });
