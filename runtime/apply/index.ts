// Applying one chunk of records: stage it, run the flow's program, find the records that Postgres refuses, and word
// their dead letters.
export { addLetters } from "./add-letters.js";
export { copyDirectly } from "./copy-directly.js";
export { copyJoin } from "./copy-join.js";
export { gatherLookups } from "./gather-lookups.js";
export { loadChunk, type LoadedChunk } from "./load-chunk.js";
export { readAhead } from "./read-ahead.js";
export { groupOf, mergeGroups, type Rejection, shorten } from "./rejections.js";
export { settleReferences } from "./settle-references.js";
export { Staging } from "./staging.js";
export { untakenTallies } from "./untaken-tallies.js";
export { lettersOf, type NewLetter, shownRejection } from "./write-letters.js";
