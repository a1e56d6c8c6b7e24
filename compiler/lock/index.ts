// `sources.lock.yaml`, which records the shape of each source: reading it, writing it and comparing two.

export { compareLocks, type LockChange, newEntities } from "./compare-locks.js";
export { fitLock } from "./fit-lock.js";
export { listedName } from "./listed-name.js";
export { markNewFields } from "./mark-new-fields.js";
export { plainSchema, schemaAsLocked } from "./plain-fields.js";
export { lockTooLarge, readLock } from "./read-lock.js";
export { extendLock, type Listings, writeLock } from "./write-lock.js";
