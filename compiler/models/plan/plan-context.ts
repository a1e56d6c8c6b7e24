import type { HelperName } from "#generated/expression-helpers.js";
import type { ModelAction, Step } from "../../../runtime/plan/index.js";
import { type Dialect, postgresWithHelpers } from "../../core/dialects/index.js";
import {
  command,
  generatedName,
  helpersIn,
  ident,
  printCode,
  type Query,
  type Relation as Source,
  type Sql,
  sql,
  SqlFile,
  type Statement,
  statementCode,
  type StepText,
  table,
  tableName,
} from "../../sql/index.js";
import { type RelationName, schemaOf, UniqueNames } from "../core/index.js";
import type { ModelProject, QueryContext, Relation, SharedRows } from "../lower/index.js";

/** Where the steps of one table, or of one replay, are being written. */
export interface Section {
  readonly file: SqlFile;
  readonly actions: ModelAction[];
}

/** A step whose statements are not yet printed. */
export interface ModelStep extends Pick<StepText, "name" | "note"> {
  readonly statements: readonly Statement[];
}

/** How queries are written for ferryc's own plan, in which shared rows are temporary tables. */
export class PlanContext implements QueryContext {
  readonly runId: Sql = sql`current_setting('ferry.run_id')`;
  readonly runTime: Sql = sql`(CAST(current_setting('ferry.started_at') AS timestamptz) AT TIME ZONE 'UTC')`;
  readonly dialect: Dialect = postgresWithHelpers;
  /** The `pg_temp` functions that the steps so far call. */
  readonly helpers = new Set<HelperName>();
  section: Section | undefined;
  /** By entity, the work table of the replayed rows that its build keeps. */
  readonly carriedRows = new Map<string, Sql>();
  /** By the table of a mart, the work table of the rows that it had before its build. */
  readonly previousRows = new Map<string, { readonly mart: Relation; readonly rows: string }>();
  readonly #computed = new Map<string, string>();
  readonly #names = new UniqueNames();

  constructor(readonly project: ModelProject) {}

  placeOf({ layer, name }: RelationName): { schema?: string; name: string } {
    if (layer !== "bronze") return { schema: schemaOf(layer, this.project.prefix), name };
    return this.project.bronze.get(name)?.relation ?? { schema: "bronze", name };
  }

  ref(relation: RelationName): Sql {
    return tableName(this.placeOf(relation));
  }

  /** The first query to ask for them gets a step before its own, which computes them. */
  shared(rows: SharedRows, alias: string): Source {
    const name =
      this.#computed.get(rows.name) ?? this.temporary(rows.name, rows.description, rows.select(this), rows.contract);
    this.#computed.set(rows.name, name);
    return table(name, alias);
  }

  carried(entity: string): Sql | undefined {
    return this.carriedRows.get(entity);
  }

  /** Prints a step into the file that is being written. */
  print({ statements, ...text }: ModelStep): Step {
    const codes = statements.map(statementCode);
    for (const helper of codes.flatMap((each) => helpersIn(each))) this.helpers.add(helper);
    return this.#open().file.add({ ...text, statements: codes.map((each) => printCode(each)) });
  }

  /** Adds a step that writes no rows which a report counts. One that is `onlyInRun` is left out of a replay. */
  prepare(step: ModelStep, options?: Pick<Extract<ModelAction, { kind: "prepare" }>, "onlyInRun" | "contract">): void {
    this.#open().actions.push({ kind: "prepare", step: this.print(step), ...options });
  }

  /** Adds a step that fills a temporary table, and gives that table's name. */
  temporary(label: string, note: string, rows: Query, contract?: SharedRows["contract"]): string {
    const name = generatedName(this.#names.take(`_ferry_${label}`));
    const statements: Statement[] = [
      { kind: "create table as", table: name, temporary: true, rows },
      command(sql`ANALYZE ${ident(name)}`),
    ];
    const columns = contract?.columns.map((column) => ({ name: column.name, kind: column.type.kind })) ?? [];
    this.prepare(
      { name: `compute ${label}`, note, statements },
      { contract: contract && { use: contract.step, table: name, columns } },
    );
    return name;
  }

  #open(): Section {
    if (!this.section) throw new Error("a step was written outside any file");
    return this.section;
  }
}
