import { counted, holdsSecrets, MASK } from "../common/index.js";
import type { ModelAction, PlanModelTable, Step, StepContract } from "../plan/index.js";
import { quoteName } from "../postgres/index.js";
import type { Check, ModelReport } from "../results/index.js";
import { checkSources } from "./check-sources.js";
import { compareColumns } from "./expected-columns.js";
import { fitTable, planTableChanges } from "./fit-table.js";
import { sparingKeptRows } from "./kept-rows.js";
import { explainWriteError, failedCheck, ModelFailure } from "./model-failure.js";
import { inSession, type Session, type Warehouse } from "./session.js";
import { shareTable } from "./share-table.js";
import { checkOwner, shownName } from "./table-mark.js";

/** What building or replaying did. After a failed check it did nothing, and `tables` is empty. */
export interface ModelsOutcome {
  readonly tables: readonly ModelReport[];
  readonly checks: readonly Check[];
  readonly notices: readonly string[];
}

/** Refuses what would stop the build, before a run writes anything. `loading` names the flows that run first. */
export function preflightModels(warehouse: Warehouse, loading: readonly string[]): Promise<void> {
  const { sources, tables } = warehouse.models;
  return inSession(warehouse, async ({ client, project }) => {
    await checkOwner(client, tables, project);
    await checkSources(
      client,
      sources.filter(({ flow }) => flow === undefined || !loading.includes(flow)),
    );
    for (const table of tables) {
      await planTableChanges(client, table, project).catch((error: unknown) => {
        throw explainWriteError(error, table);
      });
    }
  });
}

/** Builds every table in one transaction, which a failed cast or a blocking audit undoes. It may be repeated. */
export async function buildModels(warehouse: Warehouse, beforeCommit?: () => Promise<void>): Promise<ModelsOutcome> {
  const { models } = warehouse;
  let checks: Check[] = [];
  try {
    return await inSession(warehouse, async (session) => {
      const [tables, notices]: [ModelReport[], string[]] = [[], []];
      checks = [];
      await checkOwner(session.client, models.tables, session.project);
      await checkSources(session.client, models.sources);
      for (const step of models.functions) await session.perform(step);
      for (const table of models.tables) {
        try {
          await sparingKeptRows(session.client, table, async () => {
            notices.push(...(await fitTable(session, table)));
            await shareTable(session.client, table, warehouse.project);
            tables.push(await buildTable(session, table, checks));
          });
        } catch (error) {
          throw explainWriteError(error, table);
        }
      }
      await beforeCommit?.();
      return { tables, checks, notices };
    });
  } catch (error) {
    if (!(error instanceof ModelFailure)) throw error;
    return { tables: [], checks: [...checks, error.check], notices: [] };
  }
}

/** Writes a table that has the plan's shape, and adds its audits to `checks`. */
export async function buildTable(session: Session, table: PlanModelTable, checks: Check[]): Promise<ModelReport> {
  let rows = 0;
  for (const action of table.actions) {
    if (action.kind === "audit") checks.push(await audit(session, action));
    else if (action.kind === "write") rows += (await session.perform(action.step)).rowCount ?? 0;
    else if (action.contract) await prepareUnderContract(session, action.step, action.contract, shownName(table));
    else await session.perform(action.step);
  }
  return {
    table: shownName(table),
    role: table.role,
    effect: EFFECTS[table.role === "rejects" ? table.role : table.materialization],
    rows,
  };
}

const EFFECTS = {
  full: "built",
  incremental_by_key: "written",
  incremental_by_partition: "written",
  history: "versioned",
  rejects: "quarantined",
} as const;

async function audit(
  session: Session,
  { name, step, blocking, description }: Extract<ModelAction, { kind: "audit" }>,
): Promise<Check> {
  const { rows } = await session.perform(step);
  const rule = description.replace(/\.$/, "");
  if (rows.length === 0) return { kind: "model", name, status: "passed", message: rule };
  const message = `${counted(Number(rows[0]?._violations), "violation")}. ${rule}`;
  const examples = rows.map(({ _violations, _rows, ...values }) => ({
    value: Object.entries(values)
      .map(([column, value]) => `${column} = ${value !== null && holdsSecrets([column]) ? MASK : value}`)
      .join(", "),
    count: Number(_rows ?? 1),
  }));
  if (blocking) throw failedCheck(name, message, examples);
  return { kind: "model", name, status: "warned", message, examples };
}

async function prepareUnderContract(
  session: Session,
  step: Step,
  contract: StepContract,
  table: string,
): Promise<void> {
  await session.perform(step);
  const { faults, others } = await compareColumns(
    session.client,
    `pg_temp.${quoteName(contract.table)}`,
    contract.columns,
  );
  const all = [...faults, ...others.map((name) => `has a column \`${name}\` that its manifest does not declare`)];
  if (all.length > 0)
    throw failedCheck(table, `StepContractViolation: what \`${contract.use}\` gives ${all.join(", and ")}`);
}
