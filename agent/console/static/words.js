// Figures and times in words.

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Rounding never makes a certainty. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function signed(number) {
  const digits = Math.abs(number).toFixed(Math.abs(number) < 10 ? 2 : 0);
  return Number(digits) === 0 ? digits : (number < 0 ? "−" : "+") + digits;
}

const inWords = (options) => {
  const format = new Intl.DateTimeFormat("en-GB", options);
  return (seconds) => format.format(1000 * seconds);
};

export const clock = inWords({ timeStyle: "short" });
export const day = inWords({ day: "numeric", month: "short" });
export const timeOfDay = (hours) =>
  inWords({ timeStyle: "short", timeZone: "UTC" })(Math.round(3600 * hours));
export const moment = (seconds) => `${day(seconds)}, ${clock(seconds)}`;

/** How a decision stands, in one word that is also its style. */
export const standing = (decision) => (decision.item === null ? "silent" : (decision.outcome ?? "open"));
