import { templates } from "#generated/templates-flows.js";
import { KEY_IS_TAKEN, type Step } from "../../../runtime/plan/index.js";
import {
  code,
  command,
  literal,
  printStatement,
  render,
  select,
  type Sql,
  sql,
  SqlFile,
  type Statement,
  table,
} from "../../sql/index.js";
import { exists } from "./expressions.js";

export const REJECTED = "_ferry_rejected";
export const FILTERED = "_ferry_filtered";
export const WRITTEN = "_ferry_written";
export const CONTESTED = "_ferry_contested";
export const TALLIED = "_ferry_tallied";

/** The steps that are the same for every flow. */
export interface SharedSteps {
  readonly file: SqlFile;
  readonly stage: readonly Step[];
  readonly reportRejected: Step;
  readonly reportFiltered: Step;
  /** For flows in which a record may claim several keys. Absent if there is no such flow. */
  readonly contest?: { readonly stage: Step; readonly settle: Step };
  /** For flows that tally anything. The file gains these steps when they are first asked for. */
  tallies(): { readonly stage: Step; readonly report: Step };
}

const SETTINGS = [
  command(sql`SET LOCAL jit = off`),
  command(sql`SET LOCAL enable_nestloop = off`),
  select({
    columns: [sql`set_config('work_mem', '32MB', true)`],
    where: [sql`pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('32MB')`],
  }),
];

const [INTEGER, TEXT, COUNT] = [sql`integer`, sql`text`, sql`bigint DEFAULT 0`];

const REPORT_TABLES = [
  temporaryTable(FILTERED, { _record: INTEGER, target: TEXT, predicate: TEXT }),
  temporaryTable(REJECTED, {
    _record: INTEGER,
    target: TEXT,
    problem: sql`text[]`,
    place: TEXT,
    nth: sql`bigint GENERATED ALWAYS AS IDENTITY`,
  }),
  temporaryTable(WRITTEN, { target: TEXT, inserted: COUNT, updated: COUNT, deleted: COUNT }),
];

const CLAIMS = temporaryTable(CONTESTED, {
  _record: INTEGER,
  target: TEXT,
  column: TEXT,
  value: TEXT,
  nth: sql`bigint`,
});

const FIRST_PROBLEMS = select({
  distinct: [sql`_record`],
  columns: [
    sql`_record`,
    sql`target`,
    { name: "column", value: sql`problem[1]` },
    sql`place`,
    { name: "reason", value: sql`left(problem[2], 400)` },
    { name: "value", value: sql`left(problem[3], 400)` },
  ],
  from: table(REJECTED),
  orderBy: [sql`_record`, sql`nth`],
});

const FILTER_COUNTS = select({
  columns: [sql`target`, sql`predicate`, sql`count(*)`],
  from: table(FILTERED, "filtered"),
  where: [code`NOT ${exists(table(REJECTED), sql`_record = filtered._record`)}`],
  groupBy: [sql`target`, sql`predicate`],
});

const TALLIES = temporaryTable(TALLIED, { _record: INTEGER, kind: TEXT, target: TEXT, subject: TEXT, count: COUNT });

const TALLY_COUNTS = select({
  columns: [sql`kind`, sql`target`, sql`subject`, { name: "count", value: sql`sum(count)` }],
  from: table(TALLIED, "tallied"),
  where: [code`NOT ${exists(table(REJECTED), sql`_record = tallied._record`)}`],
  groupBy: [sql`kind`, sql`target`, sql`subject`],
});

export function sharedSteps(withContest: boolean): SharedSteps {
  const file = new SqlFile("shared.sql", "the flows", "The steps that are the same for every flow.", "the flows");
  const add = (name: string, note: string, statements: readonly Statement[]): Step =>
    file.add({ name, note, statements: statements.map(printStatement) });
  const contest = (): SharedSteps["contest"] => ({
    stage: add("contested keys", "Each claim on a key that more than one record of a chunk has.", [CLAIMS]),
    settle: add("settle keys", "In source order, a record gets all of its keys or none.", [
      command(render(templates["settle-keys"], { reason: literal(KEY_IS_TAKEN) })),
    ]),
  });
  let tallies: ReturnType<SharedSteps["tallies"]> | undefined;
  return {
    file,
    tallies: () =>
      (tallies ??= {
        stage: add("tallies", "Joins that matched or missed, and what was nulled, dropped or let go.", [TALLIES]),
        report: add("report tallies", "A rejected record adds nothing to these counts.", [TALLY_COUNTS]),
      }),
    stage: [
      add(
        "settings",
        "Staging has no statistics, and a nested loop over it would be quadratic. A chunk is sorted in memory.",
        SETTINGS,
      ),
      add(
        "report tables",
        "What became of a chunk's records. A problem is a column, a reason and a value.",
        REPORT_TABLES,
      ),
    ],
    reportRejected: add("report rejected", "The first problem of each record.", [FIRST_PROBLEMS]),
    reportFiltered: add("report filtered", "A rejected record adds nothing to these counts.", [FILTER_COUNTS]),
    contest: withContest ? contest() : undefined,
  };
}

function temporaryTable(name: string, types: Readonly<Record<string, Sql>>): Statement {
  const columns = Object.entries(types).map(([column, type]) => ({ name: column, type }));
  return { kind: "create table", table: name, temporary: true, columns };
}
