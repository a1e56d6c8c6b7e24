// Maps a source onto tables that exist: entities to tables, then fields to columns, then the conversions between them.

export { draftInto, type Mapping, type Remark } from "./draft-into.js";
