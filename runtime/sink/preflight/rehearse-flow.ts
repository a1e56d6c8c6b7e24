import type { Client } from "pg";
import { applies, type PlanFlow, type ProgramName, PROGRAMS, type Step } from "../../plan/index.js";
import { hasTable } from "../../postgres/index.js";
import { createStandIns, planEnumCasts, planKey, planTriggers, runAction } from "../alter/index.js";
import { missingIndexes, quoteBeside, type Table } from "../inspect/index.js";
import {
  attempt,
  createAsTemporary,
  type FlowLoad,
  type Load,
  type Objection,
  objection,
  quoteTarget,
  type Refusal,
  type Sink,
} from "../session/index.js";
import { prepareToFollow, stepsOfFollowing } from "./steps-of-following.js";

export interface FoundTargets {
  readonly tables: ReadonlyMap<string, Table>;
  /** Those that `--fresh` will not drop. */
  readonly kept: ReadonlyMap<string, Table>;
}

/**
 * Runs all of a flow's SQL on no records, in a transaction that the caller rolls back. An error here is not the
 * data's, and must not turn into a dead letter for every record.
 */
export async function rehearseFlow(
  client: Client,
  sink: Sink,
  { flow, conditions }: FlowLoad,
  { tables, kept }: FoundTargets,
  load: Load,
): Promise<readonly Refusal[]> {
  const { follows } = load;
  const refusals: Refusal[] = [];
  const run = async (steps: readonly Step[], prefix = ""): Promise<void> => {
    const chosen = refusals.length > 0 ? [] : steps.filter((each) => applies(each, conditions));
    const together = chosen.map((step) => prefix + sink.sqlOf(step)).join("\n;\n");
    if (chosen.length === 0 || (await attempt(client, together)) === undefined) return;
    // One at a time, to name the step that fails.
    for (const step of chosen) {
      if (refusals.length > 0) return;
      await client.query(prefix + sink.sqlOf(step)).catch((error: unknown) => {
        refusals.push(refusalFor(error, `${step.file}, step \`${step.name}\``));
      });
    }
  };

  if (follows) await prepareToFollow(client, sink, { ...load, flows: [{ flow, conditions }] }, kept);
  const dropped = flow.targets.filter(({ table }) => tables.has(table) && !kept.has(table));
  const hidden = dropped.filter(({ relation }) => !relation);
  if (hidden.length > 0)
    await createAsTemporary(
      client,
      sink,
      hidden.map(({ create }) => create),
    );
  // No temporary table hides one that is named with its schema.
  for (const target of dropped.filter(({ relation }) => relation)) {
    await client.query(`DROP TABLE ${quoteTarget(sink.database, target)} CASCADE`);
  }
  const isMadeAnew = ({ createdByFerryc }: Table, { name }: PlanFlow): boolean =>
    load.existingRows === "fresh" && createdByFerryc && load.flows.some((each) => each.flow.name === name);
  await createStandIns(client, sink, flow, isMadeAnew);
  for (const action of follows ? [] : await planTriggers(client, sink, flow, kept)) await runAction(client, action);
  for (const target of flow.targets) {
    const table = kept.get(target.table);
    if (refusals.length > 0) break;
    if (table === undefined) {
      await run([
        ...(hidden.includes(target) ? [] : [target.create]),
        ...(target.lateKey ? [target.lateKey.step] : []),
        ...target.indexes.map(({ create }) => create),
      ]);
      continue;
    }
    const key = planKey(sink, target, table);
    const failure = key && (await attempt(client, () => runAction(client, key)));
    if (failure !== undefined) {
      refusals.push({
        message: `flows[${flow.name}].to.${target.table}.key: the rows that \`${table.name}\` holds cannot have this key: ${failure.message}`,
        help: "remove the rows that repeat it, or empty the table",
      });
    }
    for (const action of await planEnumCasts(client, target, table)) await runAction(client, action);
    for (const { name } of missingIndexes(target, table)) {
      if (!(await hasTable(client, quoteBeside(table, name)))) continue;
      refusals.push({
        message: `flows[${flow.name}].to.${target.table}: the name of its index, \`${name}\`, is taken by something else`,
        help: `rename or drop \`${name}\``,
      });
    }
  }
  // A join's table is indexed once it has been staged.
  const staged = { ...flow.programs, stage: [...flow.programs.stage, ...flow.joins.map(({ index }) => index)] };
  const programs = (rehearsal: "run" | "explain"): Step[] =>
    Object.entries(PROGRAMS).flatMap(([name, each]) =>
      each.rehearsal === rehearsal ? staged[name as ProgramName] : [],
    );
  if (follows && refusals.length === 0) await client.query("SAVEPOINT unloaded");
  await run(programs("run"));
  await run([...programs("explain"), ...flow.expect.map(({ step }) => step)], "EXPLAIN ");
  if (flow.cycle && refusals.length === 0) {
    await client.query("SET LOCAL ferry.written_within = 0");
    await run([...flow.cycle.drop, ...flow.cycle.setNull], "EXPLAIN ");
  }
  if (!follows || refusals.length > 0) return refusals;
  await client.query("ROLLBACK TO unloaded");
  for (const { step, values } of stepsOfFollowing(flow, conditions)) {
    try {
      await client.query(sink.sqlOf(step), values);
    } catch (error) {
      return [refusalFor(error, `${step.file}, step \`${step.name}\``)];
    }
  }
  return [];
}

/** Postgres's answer as a refusal. Any other failure, such as a lost connection, is thrown again. */
export function refusalFor(error: unknown, place: string): Refusal {
  const found = objection(error);
  if (found === undefined) throw error;
  return { message: `${place}: ${found.message}`, help: remedy(found) };
}

function remedy({ code, message }: Objection): string {
  if (code === "42501") return "grant that to the sink's role, or connect as another";
  if (/ON CONFLICT.* rules/.test(message)) {
    return "Postgres heeds such a rule even while it is disabled: DROP RULE, and create it again afterwards";
  }
  if (/cannot add column to (a partition|typed table)/.test(message)) {
    return "the target needs a column for the key of each row's record: write to the partitioned table or a plain one, or copy the source's key into a column";
  }
  if (/cannot drop column _ferry_origin_/.test(message)) {
    return "define what depends on it again, naming its columns in place of `*`";
  }
  if (/replica identity/.test(message)) {
    return "take the table out of the sink's publication, or publish its tables by name in place of all of them";
  }
  if (/-x-icu\b|\bICU\b/.test(message)) {
    return "changing or ignoring case and matching patterns need ICU, which this server lacks: use a Postgres that was built with it, or take those out of the flow";
  }
  return "the sink cannot run this plan as it is: compare the statement with the existing tables";
}
