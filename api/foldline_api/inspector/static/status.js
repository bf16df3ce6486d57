// How a session stands, in the words that both the list and its own page use.

import { chip } from "./widgets.js";
import { count, number, percent } from "./words.js";

export function status(session) {
  if (session.last_error) return chip("Error", "bad");
  if (session.held) return chip("Needs review", "warn");
  return session.pending ? chip("Working", "busy") : chip("Up to date", "good");
}

export function lag({ lag }) {
  if (!lag.turns) return "None";
  return count(lag.turns, "turn") + (lag.seconds >= 1 ? `, ${number(Math.round(lag.seconds))} s` : "");
}

/** There is no saving to speak of before the first read. */
export const saving = (stats, pricing) => (stats.reads ? percent(stats[pricing].share) : "–");
