// A session's status, worded the same in the list and on its own page.

import { chip } from "./widgets.js";
import { count, duration, percent } from "./words.js";

export function status(session) {
  if (session.last_error) return chip("Error", "bad");
  if (session.held) return chip("Needs review", "warn");
  if (session.rejected && !session.pending) return chip("Stopped", "warn");
  return session.pending ? chip("Working", "busy") : chip("Up to date", "good");
}

export function lag({ lag }) {
  if (!lag.turns) return "None";
  return count(lag.turns, "turn") + (lag.seconds >= 1 ? `, ${duration(lag.seconds)}` : "");
}

/** Before the first read there is no saving to show. */
export const saving = (stats, pricing) => (stats.reads ? percent(stats[pricing].share) : "–");
