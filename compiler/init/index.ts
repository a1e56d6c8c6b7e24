// Drafts a new project from a survey of a source, with the JSON Schemas that an editor uses.

export { draftDatabase } from "./draft-database.js";
export { draftDocuments } from "./draft-documents.js";
export { draftTables } from "./draft-tables.js";
export type { Draft } from "./draft.js";
export { editorSchemas } from "./editor-schemas.js";
export { leftBehindLine, scaffold, type ScaffoldOptions } from "./scaffold.js";
export { GRANTS_FILE } from "./sort-dump.js";
export { withoutRepeatedRows } from "./without-repeated-rows.js";
export { escapeControls } from "./write-yaml.js";
