// The steps that must run before an expression can: joins of many rows, and the values that are worked out into tables.
import { lowerValue } from "../../core/lower/index.js";
import type { Typed } from "../../core/typed/index.js";
import { isHeldAsJsonb, postgresType } from "../../core/types/index.js";
import {
  call,
  clauses,
  code,
  type Code,
  column,
  insert,
  listClause,
  parenthesized,
  sql,
  type Statement,
} from "../../sql/index.js";
import { lastIdIn, type WorkedOut, workedOutIn } from "../analyse/index.js";
import { type Join, rowAlias, type Rows } from "../ir/index.js";
import { codeOf, namesOf, operandOf, sought } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { matchSteps } from "./join-steps.js";
import { probeKey } from "./key-steps.js";
import { checksOf, firstProblem } from "./rejections.js";
import type { Tables } from "./tables.js";
import { letGoSteps } from "./tally-steps.js";

/** A dry run on a sample has too few rows to tell that one is missing. */
const NOT_SAMPLING: Code = sql`current_setting('ferry.sampling', true) IS DISTINCT FROM 'on'`;

/** Gives each such step once, the first time that something needs it. */
export class Preparations {
  readonly #done = new Set<string | Join>();

  constructor(private readonly tables: Tables) {}

  /** What these values need. */
  for(values: readonly Typed[]): readonly FlowStep[] {
    if (this.tables.workedOut.size === 0) return [];
    return workedOutIn(values).flatMap((each) => {
      if (this.#done.has(each.alias)) return [];
      this.#done.add(each.alias);
      return this.#stepsOf(each);
    });
  }

  /** The same, and the count of what their `try`s let go in these rows. */
  counted(rows: Rows | undefined, subject: string, values: readonly Typed[]): readonly FlowStep[] {
    return [...this.for(values), ...letGoSteps(this.tables, rows, subject, values)];
  }

  match(join: Join): readonly FlowStep[] {
    if (this.#done.has(join)) return [];
    this.#done.add(join);
    const others = join.keys.map(({ other }) => other);
    return [...this.counted(join.rows, `join ${join.input.alias}`, others), ...matchSteps(this.tables, join)];
  }

  isMatched(join: Join): boolean {
    return this.#done.has(join);
  }

  #stepsOf(each: WorkedOut): readonly FlowStep[] {
    const { tables } = this;
    if (each.kind === "id") return [numberStep(tables, each)];
    if (each.kind === "missing") return [missingStep(tables, each)];
    const join = tables.flow.joins.find(({ input }) => input.alias === each.detail);
    if (!join) throw new Error(`there is no join ${each.detail}`);
    const rows = tables.rowsOfJoin(join);
    return [
      ...this.match(join),
      ...letGoSteps(tables, rows, `rows of ${each.detail}`, [each.input]),
      listStep(tables, each, rows),
    ];
  }
}

function numberStep(tables: Tables, { alias, rows: name, detail: tag, meaning, input }: WorkedOut): FlowStep {
  const rows = tables.rowsNamed(name);
  const lists = [...tables.position(rows), codeOf(input)].map((value) => code`${call(sql`array_agg`, value)}::text`);
  return {
    file: "load",
    name: `number ${meaning}`,
    note: `Each value gets its number from _ferry_ids, and its row is then listed in ${tables.workedOutTable(alias).name}.`,
    numbers: { tag, into: tables.workedOutTable(alias).name },
    statements: [tables.select(rows, { columns: lists, layout: "listed" })],
  };
}

function missingStep(tables: Tables, { alias, rows: name, detail, meaning, input }: WorkedOut): FlowStep {
  const rows = tables.rowsNamed(name);
  const referenced = tables.referenced(detail);
  const key = operandOf(input);
  const isStored = probeKey(referenced.sqlName, referenced, sought([key], referenced.key));
  // A rejection shows this, and a number of `id_of` would mean nothing in the source.
  const numbered = lastIdIn(input);
  const shown = numbered ? call(sql`coalesce`, codeOf(numbered.input), code`${key}::text`) : code`${key}::text`;
  const missing = tables.select(rows, {
    columns: [...tables.position(rows), shown],
    where: [code`${key} IS NOT NULL`, code`${parenthesized(isStored)} IS NULL`, NOT_SAMPLING],
  });
  return {
    file: "load",
    name: `missing ${name}.${meaning}`,
    note: [
      `${rows?.place.path}.columns.${meaning}.on_missing`,
      `The rows whose key no row of ${detail} has as its ${namesOf(referenced.key).join()}. A dry run on a sample finds none.`,
    ],
    statements: [insert({ table: tables.workedOutTable(alias).name, rows: missing })],
  };
}

function listStep(tables: Tables, { alias, meaning, type, input }: WorkedOut, rows: Rows): FlowStep {
  const [record, order] = [column(rowAlias(1), "_record"), listClause(sql`ORDER BY`, [column(rowAlias(1), "_index")])];
  const values = call(isHeldAsJsonb(type) ? sql`jsonb_agg` : sql`array_agg`, clauses([lowerValue(input).code, order]));
  const checks = checksOf(input);
  const problem = checks.length > 0 ? [call(sql`min`, code`array_to_string((${firstProblem(checks)})[2:], ': ')`)] : [];
  const lists: Statement = tables.select(rows, {
    columns: [record, code`${values}::${postgresType(type)}`, ...problem],
    groupBy: [record],
    layout: "listed",
  });
  return {
    file: "load",
    name: `list ${meaning}`,
    statements: [insert({ table: tables.workedOutTable(alias).name, rows: lists })],
  };
}
