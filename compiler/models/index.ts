// Compiles the documents under `ferry/models/` into tables: entities in silver, and marts in gold.
//
//   read/ -> resolve/ -> check/ -> lower/ -> plan/
//
// `compileModels` runs every stage up to lower/, and gives a `ModelProject`. plan/ writes that as steps for ferryc's
// executor, query/ answers questions about its metrics, and compiler/export/ writes it for other tools.

export { bronzeTables, modelSourcesToLock } from "./resolve/silver/index.js";
export { compileModels, type ModelInputs } from "./compile-models.js";
