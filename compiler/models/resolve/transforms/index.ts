// The transforms that a mapping applies to a value. Each is a way to write an expression, and has no SQL of its own.

export { type ArgumentKind, enumTargets, stepInput, type Transform, TRANSFORMS } from "./transforms.js";
