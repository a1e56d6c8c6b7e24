import type { ModelAction } from "../../../runtime/plan/index.js";
import { type Dialect, postgres } from "../../core/dialects/index.js";
import { generatedName, ident, type Sql, sql, type SqlFile } from "../../sql/index.js";
import { lines, type RelationName, schemaOf, UniqueNames } from "../core/index.js";
import type { ModelProject, QueryContext, Relation, SharedRows } from "../lower/index.js";

/** Where the steps of one table, or of one replay, are being written. */
export interface Section {
  readonly file: SqlFile;
  readonly actions: ModelAction[];
}

/** How queries are written for ferryc's own plan, in which shared rows are temporary tables. */
export class PlanContext implements QueryContext {
  readonly runId: Sql = sql`current_setting('ferry.run_id')`;
  readonly runTime: Sql = sql`(CAST(current_setting('ferry.started_at') AS timestamptz) AT TIME ZONE 'UTC')`;
  // Postgres 15 can tell that text is not JSON only by trying, which takes a function.
  readonly dialect: Dialect = {
    ...postgres,
    parseJson: (text) => {
      this.parsesJson = true;
      return sql`pg_temp.ferry_model_json(${text})`;
    },
  };
  parsesJson = false;
  section: Section | undefined;
  /** By entity, the work table of the replayed rows that its build keeps. */
  readonly carriedRows = new Map<string, Sql>();
  /** By the table of a mart, the work table of the rows that it had before its build. */
  readonly previousRows = new Map<string, { readonly mart: Relation; readonly rows: Sql }>();
  readonly #computed = new Map<string, Sql>();
  readonly #names = new UniqueNames();

  constructor(readonly project: ModelProject) {}

  placeOf({ layer, name }: RelationName): { schema?: string; name: string } {
    if (layer !== "bronze") return { schema: schemaOf(layer, this.project.prefix), name };
    return this.project.bronze.get(name)?.relation ?? { schema: "bronze", name };
  }

  ref(relation: RelationName): Sql {
    const { schema, name } = this.placeOf(relation);
    return schema === undefined ? ident(name) : sql`${ident(schema)}.${ident(name)}`;
  }

  /** The first query to ask for them gets a step before its own, which computes them. */
  shared(rows: SharedRows): Sql {
    const known = this.#computed.get(rows.name);
    if (known) return known;
    const table = this.temporary(rows.name, rows.description, rows.select(this), rows.contract);
    this.#computed.set(rows.name, table);
    return table;
  }

  carried(entity: string): Sql | undefined {
    return this.carriedRows.get(entity);
  }

  /** Adds a step that fills a temporary table, and gives that table's name. */
  temporary(name: string, note: string, select: Sql, contract?: SharedRows["contract"]): Sql {
    if (!this.section) throw new Error(`\`${name}\` was asked for outside any file`);
    const table = generatedName(this.#names.take(`_ferry_${name}`));
    const statements = [
      lines(sql`CREATE TEMPORARY TABLE ${ident(table)} ON COMMIT DROP AS`, sql`${select};`),
      sql`ANALYZE ${ident(table)};`,
    ];
    const columns = contract?.columns.map((column) => ({ name: column.name, kind: column.type.kind })) ?? [];
    this.section.actions.push({
      kind: "prepare",
      step: this.section.file.add({ name: `compute ${name}`, note, statements }),
      contract: contract && { use: contract.step, table, columns },
    });
    return ident(table);
  }
}
