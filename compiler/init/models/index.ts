// Drafts a project's first models from the targets of its flows.
export { draftModels, type ModelsDraft } from "./draft-models.js";
export { isUnboundedNumber } from "./field-type.js";
export { targetsOn } from "./landed-tables.js";
export { withModelsConnection, writeModels } from "./write-models.js";
