// What the models are lowered to: a `Relation` for each table, whose queries can be written in any dialect, and the
// `ModelProject` that holds them all.

export type { ModelProject } from "./model-project.js";
export {
  type Audit,
  columnsOfTable,
  type QueryContext,
  type Relation,
  type Rows,
  type SharedRows,
} from "./relation.js";
export { relationsRead } from "./relations-read.js";
export { pythonSteps, vectorColumns } from "./unsupported-in-sql.js";
