// Lowers entities to relations: their rows, rejects, audits and replay, and the tables of steps and reconcile checks.

export { entityRelation } from "./entity-relation.js";
export { evaluatedRows, FLAGS, violatesAny } from "./evaluated-rows.js";
export { columnsRead, type MappedEntity } from "./mapped-rows.js";
export { keyParts, replacesPartitions, sameKey, sameParts } from "./newer-rows.js";
export { canQuarantine, hasKeyAmong, outdatedMartRows, removeOutdated } from "./outdated-rows.js";
export { reconcileName } from "./reconcile-relation.js";
export { closingRows, divertedRows, isRowOfReject, mappingLabel, rejectsName } from "./reject-relation.js";
export { isOpenReject, replayQueries, SUPERSEDED } from "./replay-queries.js";
export { partitionValue } from "./rule-violation.js";
export { mappedEntities, silverRelations } from "./silver-relations.js";
export { stepAudits } from "./step-relation.js";
export { type Delivered, type Replacement, strayAudit, strayAuditOfTable } from "./stray-rows.js";
