// Data types: how they are written and printed, how they relate, and which Postgres type holds each.

export * from "./format-type.js";
export * from "./integer-range.js";
export * from "./literal-text.js";
export * from "./model-types.js";
export * from "./native-name.js";
export * from "./parse-type.js";
export * from "./postgres-type.js";
export * from "./scalar-types.js";
export * from "./time-zone.js";
export * from "./type-predicates.js";
