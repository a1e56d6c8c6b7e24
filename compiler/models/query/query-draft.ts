import {
  type CommonTable,
  generatedName,
  ident,
  oneLine,
  type Query,
  quoted,
  type Relation as Source,
  type Sql,
  statementCode,
  table,
} from "../../sql/index.js";
import { type RelationName, schemaOf, UniqueNames } from "../core/index.js";
import type { Question } from "./resolve-request.js";

/** The named queries of an answer so far, and the names that they use. A dimension keeps its column's name in all. */
export class QueryDraft {
  readonly named: CommonTable[] = [];
  private readonly nameOfSelect = new Map<Sql, Sql>();
  private readonly queryNames = new UniqueNames(["mart", "calendar", "parts"]);
  private readonly columnNames: UniqueNames;
  private readonly workColumns = new Map<string, Sql>();

  constructor(
    readonly question: Question,
    private readonly prefix: string | undefined,
  ) {
    this.columnNames = new UniqueNames(question.dimensions.map(({ column }) => column.name));
  }

  /** The name under which later queries read `statement`. The same query twice is written once. */
  add(wanted: string, statement: Query): Sql {
    const text = oneLine(statementCode(statement));
    const known = this.nameOfSelect.get(text);
    if (known) return known;
    const name = ident(generatedName(this.queryNames.take(wanted)));
    this.nameOfSelect.set(text, name);
    this.named.push({ name: quoted(name), statement });
    return name;
  }

  /** A column name that nothing else has. */
  newColumn(wanted: string): Sql {
    return ident(generatedName(this.columnNames.take(wanted)));
  }

  /** The name of one of the planner's own columns: the same each time, and never a dimension's or a measure's. */
  workColumn(wanted: string): Sql {
    const name = this.workColumns.get(wanted) ?? this.newColumn(wanted);
    this.workColumns.set(wanted, name);
    return name;
  }

  /** The columns that every part of the answer is grouped by. */
  get dimensions(): readonly Sql[] {
    return this.question.dimensions.map(({ column }) => ident(column.name));
  }

  /** A mart's table, as `mart`. */
  mart({ name }: RelationName): Source {
    return table({ schema: schemaOf("gold", this.prefix), name }, "mart");
  }
}
