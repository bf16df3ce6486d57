// Finding and marking the words of a search in a text.

import { h } from "./dom.js";

/** A pattern for the words of the query as they were typed, or null. Only letters and digits reach the pattern. */
function patternOf(query) {
  const words = query?.match(/\p{Script=Han}{1,2}|(?:(?!\p{Script=Han})[\p{L}\p{N}]){3,}/gu);
  return words
    ? new RegExp(`(${words.map((word) => (/^\w+$/.test(word) ? `\\b${word}` : word)).join("|")})`, "giu")
    : null;
}

export function highlighted(text, query) {
  const pattern = patternOf(query);
  return pattern ? text.split(pattern).map((piece, i) => (i % 2 ? h("mark", null, piece) : piece)) : text;
}

/** Where the match is: at the query's rarest word, the first one after the hit's `passage` starts. -1 if nowhere. */
export function placeOfMatch(text, { query, passage }) {
  const start = passage ? text.indexOf(passage) : -1;
  const pattern = patternOf(query);
  const byWord = Map.groupBy(pattern ? text.matchAll(pattern) : [], ([word]) => word.toLowerCase());
  const rarestFirst = [...byWord.values()].sort((a, b) => a.length - b.length).flat();
  return rarestFirst.find(({ index }) => index >= start)?.index ?? start;
}
