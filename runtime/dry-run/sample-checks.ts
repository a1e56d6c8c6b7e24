import { EXIT, FerryError } from "../common/index.js";
import type { LoadedPlan, PlanFlow, Step } from "../plan/index.js";
import { transaction, withClient } from "../postgres/index.js";
import { type RunContext, sinkNames } from "../work/index.js";
import { targetNames } from "./target-names.js";

// A sample's rows refer to rows that are not in it, and its totals are not the source's. So nothing may check either.

const FOREIGN_KEYS = `
  SELECT conname AS name, conrelid::regclass::text AS table, pg_has_role(relowner, 'USAGE') AS owned,
    confrelid = ANY ($1::text[]::regclass[]) AS "isSampled",
    format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS statement
  FROM pg_constraint JOIN pg_class ON pg_class.oid = conrelid
  WHERE contype = 'f' AND conparentid = 0 AND conrelid = ANY ($1::text[]::regclass[])`;

interface ForeignKey {
  readonly name: string;
  readonly table: string;
  readonly owned: boolean;
  readonly isSampled: boolean;
  readonly statement: string;
}

/** The plan, with nothing in the steps that add its foreign keys or judge its assertions. */
export function withoutWholeChecks(loaded: LoadedPlan): LoadedPlan {
  const idOf = ({ file, name }: Step): string => `${file} ${name}`;
  const steps = loaded.plan.flows.flatMap(({ targets, expect }) => [
    ...targets.flatMap(({ foreignKeys }) => foreignKeys.flatMap(({ add, validate }) => [add, validate])),
    ...expect.map(({ step }) => step),
  ]);
  const skipped = new Set(steps.map(idOf));
  return { ...loaded, sqlOf: (step) => (skipped.has(idOf(step)) ? "SELECT WHERE false" : loaded.sqlOf(step)) };
}

/** Once the sinks are prepared: drops the foreign keys that the targets still have, and lets none come back. */
export async function dropForeignKeys(context: RunContext, flows: readonly PlanFlow[]): Promise<void> {
  for (const name of sinkNames(context, flows)) {
    const database = await context.connections.database(name);
    await withClient(database, (client) =>
      transaction(client, database.schema, async () => {
        await client.query("DELETE FROM _ferry_restore WHERE kind = 'dropped foreign key'");
        const { rows } = await client.query<ForeignKey>(FOREIGN_KEYS, [targetNames(flows, database)]);
        const fixed = rows.find(({ owned, isSampled }) => !owned && isSampled);
        if (fixed) throw cannotSample(name, fixed);
        // After a `SELECT`, they are not taken for statements of the run.
        const drops = rows.filter(({ owned }) => owned).map(({ statement }) => `${statement};`);
        await client.query(`SELECT; ${drops.join("\n")}`);
      }),
    );
  }
}

function cannotSample(sink: string, { name, table }: ForeignKey): FerryError {
  return new FerryError({
    code: "F0662",
    exit: EXIT.refused,
    message: `the foreign key \`${name}\` of ${table} on \`${sink}\` would reject rows only because what they refer to is not in the sample, and only the table's owner can set it aside`,
    help: "take the sample as that role, or leave out --sample",
  });
}
