import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { createSchema, distantLanes, isLostConnection, transaction, withClient } from "../../postgres/index.js";
import { inspectStore, refuseUnlessMigratable } from "../../store/index.js";
import {
  createEnums,
  createSchemas,
  type Hazards,
  planHazards,
  sortForFresh,
  suspendedByOthers,
  undoEarlierRuns,
} from "../alter/index.js";
import {
  describeTargets,
  existingEnums,
  firingTriggers,
  type Table,
  type Trigger,
  triggerNames,
  triggerNotice,
} from "../inspect/index.js";
import {
  createAsTemporary,
  type FlowLoad,
  IMPATIENT,
  inParallel,
  inSink,
  type Load,
  type Refusal,
  refuse,
  runSettings,
  type Sink,
} from "../session/index.js";
import { checkDefaults } from "./check-columns.js";
import { checkCycle } from "./check-cycle.js";
import { checkConnectionToFollow } from "./check-followed.js";
import { checkFresh, checkKeptTable, rowsAtStake } from "./check-fresh.js";
import { checkPlaces } from "./check-places.js";
import { checkLookedIn, checkReferences } from "./check-references.js";
import { checkTable } from "./check-table.js";
import { type FlowFindings, flowFindings } from "./flow-findings.js";
import { refusalFor, rehearseFlow } from "./rehearse-flow.js";

const OLDEST_POSTGRES = 15;

export interface Preflight {
  readonly warnings: string[];
  /** By flow. */
  readonly findings: Map<string, FlowFindings>;
  /** As the server calls it. */
  readonly databaseName: string;
  /** The targets that `--fresh` would empty, though they may hold rows that this migration never loaded. */
  readonly unfamiliarRows: readonly { readonly table: string; readonly rows: number }[];
}

/** What preflight has found out about one flow. */
interface FlowReport {
  readonly refusals: Refusal[];
  readonly warnings: string[];
  readonly unfamiliarRows: Preflight["unfamiliarRows"][number][];
  findings?: FlowFindings;
}

/**
 * Refuses a load that cannot succeed, or would change a value or destroy something, and otherwise says what it found.
 * It leaves the sink as it was. `sameDatabase` has the schema of each source connection that leads to this database.
 */
export function preflightSink(
  sink: Sink,
  load: Load,
  sameDatabase: Readonly<Record<string, string>>,
): Promise<Preflight> {
  return withClient(sink.database, async (client) => {
    if (load.follows) refuse(checkConnectionToFollow(sink));
    const rehearse = <T>(work: () => Promise<T>): Promise<T> => inSink(client, sink, work, { rollBack: true });
    refuse(
      await rehearse(async () => [...(await checkServer(client, sink)), ...(await checkPlaces(client, sink, load))]),
    );
    await checkStore(client, sink);
    if (load.existingRows === "fresh") {
      const checked = rehearse(() => checkFresh(client, sink, load, sameDatabase));
      refuse(await checked.catch((error: unknown) => [refusalFor(error, "--fresh")]));
    }
    const hazards = load.follows ? await rehearse(() => planHazards(client, sink, load)) : undefined;
    const passed = await passSideBySide(client, sink, load, hazards);
    const reports: FlowReport[] = [];
    const findings = new Map<string, FlowFindings>();
    // A transaction for each flow, since one for hundreds of tables would run out of locks.
    for (const flowLoad of load.flows) {
      const { name } = flowLoad.flow;
      const report =
        passed.get(flowLoad) ??
        (await rehearse(() => checkFlow(client, sink, load, flowLoad, hazards)).catch(
          (error: unknown): FlowReport => ({
            refusals: [refusalFor(error, `flows[${name}]`)],
            warnings: [],
            unfamiliarRows: [],
          }),
        ));
      reports.push(report);
      if (report.findings) findings.set(name, report.findings);
    }
    refuse([...reports.flatMap(({ refusals }) => refusals), ...(hazards?.refusals ?? [])]);
    const { rows } = await client.query<{ name: string }>("SELECT pg_catalog.current_database() AS name");
    const unfamiliar = reports.flatMap(({ unfamiliarRows }) => unfamiliarRows);
    return {
      warnings: [...new Set(reports.flatMap(({ warnings }) => warnings)), ...(hazards?.notices ?? [])],
      findings,
      databaseName: rows[0]?.name ?? "",
      unfamiliarRows: [...new Map(unfamiliar.map((each) => [each.table, each])).values()],
    };
  });
}

/**
 * On a distant sink, checks several flows at once, and gives the reports of those that pass. Two may want the same lock
 * or create the same thing, so any that does not pass is left to be checked alone.
 */
async function passSideBySide(
  first: Client,
  sink: Sink,
  load: Load,
  hazards: Hazards | undefined,
): Promise<ReadonlyMap<FlowLoad, FlowReport>> {
  const { database, plan } = sink;
  const passed = new Map<FlowLoad, FlowReport>();
  const reach = load.flows.length > 2 && !database.embedded ? await database.reach?.(first) : undefined;
  const lanes = reach ? distantLanes([reach], plan.runtime.tuning.workers) : 1;
  if (lanes === 1) return passed;
  const options = { rollBack: true, settings: { ...runSettings(sink), ...IMPATIENT } };
  const check = async (client: Client, flowLoad: FlowLoad): Promise<void> => {
    try {
      const work = (): Promise<FlowReport> => checkFlow(client, sink, load, flowLoad, hazards);
      const report = await transaction(client, database.schema, work, options);
      if (report.refusals.length === 0) passed.set(flowLoad, report);
    } catch (error) {
      if (isLostConnection(error)) throw error;
    }
  };
  await inParallel(sink, load.flows, check, lanes).catch(() => {});
  return passed;
}

async function checkStore(client: Client, { database }: Sink): Promise<void> {
  try {
    refuseUnlessMigratable(database, await inspectStore(client, database));
  } catch (error) {
    refuse([refusalFor(error, `connections[${database.name}]`)]);
  }
}

async function checkServer(client: Client, { database }: Sink): Promise<readonly Refusal[]> {
  const { rows } = await client.query<
    Record<"version" | "encoding" | "role" | "name", string> &
      Record<"readOnly" | "temporary" | "create" | "schema", boolean>
  >(
    `SELECT current_setting('server_version_num')::integer / 10000 AS version, current_setting('server_encoding') AS encoding,
       quote_ident(current_user) AS role, quote_ident(current_database()) AS name,
       current_setting('transaction_read_only')::boolean AS "readOnly",
       has_database_privilege(current_database(), 'TEMP') AS temporary, oid IS NOT NULL AS schema,
       coalesce(has_schema_privilege(oid, 'CREATE') AND has_schema_privilege(oid, 'USAGE'),
         has_database_privilege(current_database(), 'CREATE')) AS create
     FROM (SELECT) AS server LEFT JOIN pg_namespace ON nspname = $1`,
    [database.schema],
  );
  return rows.flatMap(({ version, encoding, role, name, readOnly, temporary, create, schema }) => {
    const rules: readonly (readonly [holds: boolean, problem: string, help: string])[] = [
      [
        Number(version) >= OLDEST_POSTGRES,
        `it is Postgres ${version}`,
        `a sink must be Postgres ${OLDEST_POSTGRES} or later`,
      ],
      [
        encoding === "UTF8",
        `its encoding is ${encoding}, which cannot hold every text`,
        "use a database created with ENCODING 'UTF8'",
      ],
      [!readOnly, "it is read-only", "connect to the primary, as a role that may write"],
      [
        temporary,
        `the role ${role} lacks the TEMPORARY privilege, which staging needs`,
        `GRANT TEMPORARY ON DATABASE ${name} TO ${role}`,
      ],
      [
        create,
        `the role ${role} may not create ${schema ? "tables in " : ""}the schema \`${database.schema}\`, where ferryc keeps its own`,
        schema ? `GRANT USAGE, CREATE on that schema TO ${role}` : "create the schema, or name one that exists",
      ],
    ];
    return rules
      .filter(([holds]) => !holds)
      .map(([, problem, help]) => ({ message: `connections[${database.name}]: ${problem}`, help }));
  });
}

async function checkFlow(
  client: Client,
  sink: Sink,
  load: Load,
  flowLoad: FlowLoad,
  hazards?: Hazards,
): Promise<FlowReport> {
  const { flow, conditions } = flowLoad;
  const fresh = load.existingRows === "fresh";
  await createSchema(client, sink.database.schema);
  const schemas = await createSchemas(client, flow.targets);
  await createEnums(client, sink, flow);
  let tables = await describeTargets(client, sink, [flow]);
  if (await undoEarlierRuns(client, sink, tables)) tables = await describeTargets(client, sink, [flow]);
  const refusals = await suspendedByOthers(client, sink, tables);
  const report: FlowReport = {
    refusals,
    warnings: schemas.map((name) => `creating the schema \`${name}\``),
    unfamiliarRows: [],
  };
  const emptying = fresh ? await sortForFresh(client, sink, flow, tables) : undefined;
  const kept = new Map([...tables].filter(([, table]) => !emptying?.dropped.includes(table)));
  await checkEnums(client, sink, { flow, fresh, tables, kept }, report);
  for (const target of flow.targets) {
    const [table, parts] = [tables.get(target.table), emptying?.parts.get(target.table)];
    if (table === undefined) continue;
    let unfit: readonly Refusal[] = parts ? await checkKeptTable(client, sink, target, parts) : [];
    if (unfit.length === 0 && kept.has(table.name)) {
      unfit = await checkTable(client, { sink, load, flow, target, table, added: parts?.added });
    }
    refusals.push(...unfit);
    if (!fresh || unfit.length > 0) continue;
    const atStake = await rowsAtStake(client, sink, target, table, load.follows);
    refusals.push(...atStake.refusals);
    if (atStake.unfamiliar > 0) report.unfamiliarRows.push({ table: table.name, rows: atStake.unfamiliar });
    if (parts) report.warnings.push(`--fresh truncates \`${table.name}\`, to keep ${parts.added.join(", ")}`);
  }
  const triggers = kept.size > 0 && !load.follows ? await firingTriggers(client, sink.database, flow, fresh) : [];
  report.warnings.push(...triggerNotice(sink.database, flow, triggers));
  refusals.push(
    ...(await checkTriggers(client, sink, flow, triggers)),
    ...checkDefaults(flow, kept),
    ...(await checkCycle(client, sink, load, flow, kept)),
    ...(await checkReferences(client, sink, flow, kept)),
    ...(await checkLookedIn(client, sink, load, flow)),
  );
  if (refusals.length > 0 || hazards?.refusals.length) return report;
  const firing = sink.database.triggers === "fire" ? triggers : [];
  report.findings = await flowFindings(client, sink, load, flowLoad, kept, firing);
  const informed = { flow, conditions: [...conditions, ...report.findings.conditions] };
  refusals.push(...(await rehearseFlow(client, sink, informed, { tables, kept }, load)));
  return report;
}

async function checkTriggers(
  client: Client,
  { database }: Sink,
  flow: PlanFlow,
  triggers: readonly Trigger[],
): Promise<Refusal[]> {
  if (database.triggers === "disable") {
    return triggerNames(triggers.filter(({ owned }) => !owned)).map((name) => ({
      message: `flows[${flow.name}]: the role may not disable the ${name}`,
      help: "connect as the table's owner, or set `triggers: fire` on the connection",
    }));
  }
  if (triggers.length === 0) return [];
  const { rows } = await client.query("SELECT WHERE NOT current_setting('track_counts')::boolean");
  return rows.map(() => ({
    message: `flows[${flow.name}]: \`track_counts\` is off, so ferryc cannot tell which rows ${triggerNames(triggers).join(" or ")} would change`,
    help: "turn `track_counts` on, as it is by default, or set `triggers: disable` on the connection",
  }));
}

interface FlowTables {
  readonly flow: PlanFlow;
  readonly fresh: boolean;
  readonly tables: ReadonlyMap<string, Table>;
  readonly kept: ReadonlyMap<string, Table>;
}

async function checkEnums(
  client: Client,
  sink: Sink,
  { flow, fresh, tables, kept }: FlowTables,
  { refusals, warnings }: FlowReport,
): Promise<void> {
  for (const { planned, isEnum, owned, missing, inOwnTable } of await existingEnums(client, flow, tables)) {
    const lacks = `the sink's enum \`${planned.name}\` lacks ${missing.map((label) => `'${label}'`).join(", ")}`;
    if (!isEnum) {
      refusals.push({
        message: `flows[${flow.name}]: the sink has a type \`${planned.name}\` that is not an enum`,
        help: "give the columns of that type `type: utf8`, or rename the sink's type",
      });
    } else if (missing.length === 0) {
      continue;
    } else if (!fresh || !inOwnTable) {
      warnings.push(`${lacks}: records that hold such a label will be rejected, until ALTER TYPE … ADD VALUE adds it`);
    } else if (!owned) {
      refusals.push({
        message: `flows[${flow.name}]: ${lacks}, and only its owner can add a label`,
        help: "connect as the type's owner, or have it run ALTER TYPE … ADD VALUE",
      });
    } else if (kept.size === 0) {
      // The rehearsal could not use a label that its own transaction had added.
      await createAsTemporary(client, sink, [planned.create]);
    }
  }
}
