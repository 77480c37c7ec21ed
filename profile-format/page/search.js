// What a search means, on the page and in a flame graph file.

/** A function matches if any of these is in its full or short name, both in lower case. */
export function searchTerms(query) {
  const terms = query.toLowerCase().split("|");
  return terms.map((term) => term.trim()).filter(Boolean);
}
