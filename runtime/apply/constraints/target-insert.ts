const NAME = String.raw`(?:"(?:[^"]|"")+"|[^\s"(),.]+)`;
// The compiler keeps every literal on one line, so only a clause can begin a line with a keyword.
const INSERT = new RegExp(
  String.raw`^(?:--.*\n|\n)*INSERT INTO (${NAME}(?:\.${NAME})?) \(((?:${NAME}[,\s]|\s)*${NAME}\s*)\)` +
    String.raw`\s+OVERRIDING SYSTEM VALUE\s+SELECT\n([^]*?)(\nON CONFLICT [^]*?)?;\s*$`,
);

/** The clauses of the statement that loads a target, as SQL. */
export interface TargetInsert {
  readonly table: string;
  /** With commas between them. */
  readonly columns: string;
  /** What follows `SELECT`. Every table there is joined `USING (_record, …)`, so `_record` can be selected too. */
  readonly rows: string;
  /** Empty unless it replaces stored rows. */
  readonly onConflict: string;
}

/** Takes a step apart if it is a target's `INSERT … SELECT`, so that its rows can be looked at before they are written. */
export function targetInsert(sql: string): TargetInsert | undefined {
  const [, table, columns, rows, onConflict = ""] = INSERT.exec(sql) ?? [];
  const isOneStatement = !/;\n\s*\S/.test(sql);
  return isOneStatement && table && columns && rows ? { table, columns, rows, onConflict } : undefined;
}

/** Its columns one by one, each in quotes. */
export function quotedColumns({ columns }: TargetInsert): string[] {
  return (columns.match(new RegExp(NAME, "g")) ?? []).map((name) => (name.startsWith('"') ? name : `"${name}"`));
}
