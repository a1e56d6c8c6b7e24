// The transforms that a mapping applies to a value, each with its type and its SQL.

export { type ArgumentKind, enumTargets, type ExchangeRate, type Transform, TRANSFORMS } from "./transforms.js";
