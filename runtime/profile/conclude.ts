import { setImmediate } from "node:timers/promises";
import type { EntityProfile, Profile } from "../plan/index.js";
import { Comparison, compareValues } from "./compare-values.js";
import { describeField, listFields } from "./describe-fields.js";
import { findingsOf } from "./findings.js";
import { findReference, KeyedEntities } from "./references.js";
import type { ScannedEntity } from "./scanned-entity.js";
import type { Tally } from "./tally.js";
import type { ValueLog } from "./value-log.js";

/** Compares the values of entities that have been read, and says what they come to. */
export async function conclude(
  scanned: readonly ScannedEntity[],
  log: ValueLog,
  signal: AbortSignal | undefined,
): Promise<Pick<Profile, "entities" | "findings">> {
  const listed = scanned.map((entity) => ({ entity, fields: listFields(entity) }));
  const keyed = new KeyedEntities(scanned);
  const comparisons: Comparison[] = [];
  for (const { entity, fields } of listed) {
    for (const referrer of fields) {
      const candidates = keyed.candidatesOf(referrer)?.map(({ key }) => key.column);
      const { field } = referrer;
      comparisons[field.column] = new Comparison(
        keyed.withKeys([field.column]).length > 0,
        candidates && new Set(candidates),
      );
      field.flush();
    }
    for (const { column } of entity.indexes)
      if (column !== undefined) comparisons[column] = new Comparison(false, new Set());
  }
  await compareValues(log, comparisons, async () => {
    await setImmediate();
    signal?.throwIfAborted();
  });

  const comparisonOf = ({ column }: Tally): Comparison => comparisons[column]!;
  const results = listed.map(({ entity, fields }) => {
    const examined = fields.map((referrer) => {
      const [comparison, found] = [comparisonOf(referrer.field), findReference(referrer, keyed, comparisonOf)];
      return { ...referrer, comparison, found, profile: describeField(referrer, comparison, found) };
    });
    const { name, shape, records, sampled, unreadable, schema, hasMoreFields, dataKeys, validator } = entity;
    const profile: EntityProfile = {
      name,
      shape,
      records,
      sampled,
      unreadable,
      schema,
      fields: examined.map((field) => field.profile),
      hasMoreFields,
      ...(dataKeys && { dataKeys }),
      indexes: entity.indexes.map(({ index, column }) =>
        column === undefined ? index : { ...index, duplicates: comparisons[column]!.duplicates },
      ),
      ...(validator && { validator }),
    };
    return { profile, findings: findingsOf(entity, profile, examined) };
  });
  return { entities: results.map(({ profile }) => profile), findings: results.flatMap(({ findings }) => findings) };
}
