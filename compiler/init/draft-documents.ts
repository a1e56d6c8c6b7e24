import type { EntitySchema, Profile } from "../../runtime/plan/index.js";
import { afterScript } from "./after-script.js";
import { addIndexes } from "./document-indexes.js";
import { addReferences } from "./document-references.js";
import { addRules } from "./document-rules.js";
import { placesIn, tablesOf } from "./document-tables.js";
import { type Draft, UNWRITABLE, isWritable } from "./draft.js";
import { Names, snakeCase } from "./names.js";

/**
 * A flow for each entity: a table with its embedded objects flattened, and a child table for each array. It has the
 * source's indexes, rules and references where the profile shows that they will hold.
 */
export function draftDocuments(schemas: ReadonlyMap<string, EntitySchema>, profile: Profile): Draft {
  const profiles = new Map(profile.entities.map((entity) => [entity.name, entity]));
  const entities = [...schemas].map(([entity, schema]) => ({
    schema,
    spelled: entity,
    wanted: snakeCase(entity) || "documents",
  }));
  // Entities choose their names before any array does.
  const tables = new Names();
  const flows = tables
    .takeAll(entities.filter(({ spelled }) => isWritable(spelled)))
    .map(({ spelled, schema, ...table }) => {
      const targets = tablesOf(spelled, schema, profiles.get(spelled), table, tables);
      const keepsWholeRecord = targets[0]?.columns.some(({ expr }) => /^(without\()?\$record/.test(expr));
      return { entity: spelled, schema, rejectsNewFields: !keepsWholeRecord, targets };
    });

  const mainTables = new Map(flows.map(({ entity, targets }) => [entity, targets[0]]));
  const added = flows.flatMap(({ entity: name, targets }) => {
    const [entity, places] = [profiles.get(name), placesIn(targets)];
    if (!entity) return [];
    // In this order, since a reference needs no index of its own where the source had one.
    const [indexes, rules] = [addIndexes(entity, places), addRules(entity, places)];
    return { indexes, rules, references: addReferences(entity, places, (target) => mainTables.get(target)) };
  });
  return {
    flows,
    scripts: new Map([
      ...afterScript(
        "01-indexes",
        "The source's indexes that a flow cannot describe.",
        added.flatMap(({ indexes }) => indexes.statements),
      ),
      ...afterScript(
        "02-checks",
        "The values that the source's validators allow.",
        added.flatMap(({ rules }) => rules.statements),
      ),
    ]),
    leftBehind: [
      ...[...schemas.keys()].flatMap((name) => (isWritable(name) ? [] : { kind: "entity", name, reason: UNWRITABLE })),
      ...added.flatMap(({ indexes, rules, references }) => [...indexes.leftBehind, ...rules.leftBehind, ...references]),
    ],
  };
}
