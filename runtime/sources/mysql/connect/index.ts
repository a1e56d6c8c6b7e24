// Connections to a server. The driver logs in, and a `Session` then sends statements and takes their rows as bytes.

export { errorNumber, isTransient, LostConnection, ServerError } from "./errors.js";
export { quoteBytes, quoteName, quoteText } from "./quote.js";
export type { RawRows } from "./raw-rows.js";
export { endOf, floatAt, integerAt, isNullAt, NULL_FIELD, type SentColumn, startOf, textOf } from "./sent-values.js";
export { openServer, type Server } from "./server.js";
export type { Limits, Session, TextRow } from "./session.js";
export { SharedSnapshot } from "./shared-snapshot.js";
