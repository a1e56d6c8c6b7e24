// What a source's catalog says: its tables and their types, drift from the lock, and the survey for `init`.

export {
  type CatalogRelation,
  entitySchema,
  meaningsOf,
  readRelation,
  unknownEntity,
  withoutChildren,
} from "./catalog.js";
export { type CatalogColumn, printsBySetting } from "./columns.js";
export { declarationsOf } from "./declarations.js";
export { describeExistingTables } from "./existing-tables.js";
export { inSchema } from "./in-schema.js";
export { indexFunctionsStatement } from "./index-functions.js";
export { listAncestors, listTables } from "./list-tables.js";
export { refuseUnfitEntity } from "./refuse-unfit-entity.js";
export { rowInput } from "./row-input.js";
export { readSequence } from "./sequence-value.js";
export { surveyPostgres } from "./survey.js";
export { notOfAnExtension } from "./survey-queries.js";
