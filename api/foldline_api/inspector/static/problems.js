// The API's errors, in words for a person at the page and not for a program that calls the routes.

const PLAIN = {
  key_missing: "This Foldline needs a key.",
  key_invalid: "This key is unknown, or it was revoked.",
  key_read_only: "This key can only read.",
  session_not_found: "There is no session with this name. It may have been deleted.",
  version_not_found: "This session has no such version.",
  version_not_active: "Only a version that is in use can be rolled back to.",
  pin_not_found: "This pin has already been removed.",
  not_found: "This page asked for something that the server does not have. Reload it.",
  database_unavailable: "Foldline cannot reach its database. Try again in a moment.",
  shutting_down: "Foldline is restarting. Try again in a moment.",
  internal_error: "Something went wrong in Foldline. Its log has the details.",
};

export class Problem extends Error {
  constructor(fields) {
    // Other details start with the name of a field or a header, which means nothing here.
    const detail = fields.detail.replace(/^[\w.-]+: /, "").replace(/^String /, "The text ");
    super(PLAIN[fields.code] ?? detail.charAt(0).toUpperCase() + detail.slice(1));
    Object.assign(this, fields);
  }
}
