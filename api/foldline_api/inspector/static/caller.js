// Whose key the page is using.

export const caller = { tenant: "", read_only: false };

/** Returns the controls, unless the key may only read. */
export const ifWriting = (...controls) => !caller.read_only && controls;
