// While flows are followed, a key that comes or goes in a table is passed to those whose `on_missing` refers to it.
import type { FollowedReference } from "../../../runtime/plan/index.js";
import { code, ident, parenthesized, select, sql, table } from "../../sql/index.js";
import { type Target, withoutLength } from "../ir/index.js";
import {
  amongKeys,
  equal,
  type FlowFiles,
  type FlowStep,
  holdingTable,
  keyDigest,
  namesOf,
  originOf,
  qualified,
  SOUGHT,
  type Tables,
  tuple,
} from "../lower/index.js";
import { listedRecords, readKeysStep } from "./driver-steps.js";
import { isListed, KEYS_GIVEN, keysFrom, storedKey } from "./keys.js";

export function emitReferences(tables: Tables, files: FlowFiles): readonly FollowedReference[] {
  const { driver, targets } = tables.flow;
  return targets.flatMap((target) =>
    target.columns.flatMap((one) => {
      if (!one.reference) return [];
      const referenced = tables.referenced(one.reference.table);
      const links = tables.referenceLinks(target, one);
      const key = sql`key::${withoutLength(referenced.key[0]?.postgresType ?? sql`text`)}`;
      const digests = select({
        columns: [keyDigest(key, referenced)],
        from: { kind: "function", call: KEYS_GIVEN, alias: "key" },
      });
      const where = amongKeys(links, [SOUGHT.name], digests);
      const name = `${target.config.table}.${one.name}`;
      const referrers = files.add({
        file: "follow",
        name: `records that refer by ${name}`,
        note: `\`$1\` has the keys that have come or gone in ${one.reference.table}.`,
        statements: [keysFrom(qualified("stored", namesOf(originOf(driver))), { from: table(links, "stored"), where })],
      });
      return { name, table: one.reference.table, referrers };
    }),
  );
}

/** Gives the keys that the table has only for the sake of the listed records. */
export function ownKeysStep(tables: Tables, target: Target): FlowStep {
  const about = {
    name: `keys that depend on the changed records in ${target.config.table}`,
    note: "For what refers to it, before and after a batch. Those that differ have come or gone.",
  };
  if (!target.config.distinct || !tables.flow.driver.followed) return { ...readKeysStep(tables, target), ...about };
  const [listed, holding, key] = [listedRecords(tables), holdingTable(tables, target), namesOf(target.key)];
  const origins = select({ columns: namesOf(listed.origin).map(ident), from: table(listed.table) });
  const isOthers = code`${tuple(qualified("other", namesOf(listed.origin)))} NOT IN ${parenthesized(origins)}`;
  const other = select({
    columns: [sql`true`],
    from: table(holding, "other"),
    where: [equal(qualified("other", key), qualified("stored", key)), isOthers],
    limit: 1,
  });
  const where = [...isListed(listed, holding), code`${parenthesized(other)} IS NULL`];
  return {
    file: "follow",
    ...about,
    statements: [keysFrom(storedKey(target), { from: table(holding, "stored"), where })],
  };
}
