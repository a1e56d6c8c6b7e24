/** A source that the project copies whole, so that a table which it gains must not be left behind unnoticed. */
export interface NewTablesRule {
  readonly connection: string;
  /** For Postgres: these schemas or all, in place of the connection's own. */
  readonly schemas?: readonly string[] | "*";
  /** The tables that the project reads, and those that the lock has listed. */
  readonly known: readonly string[];
  /** Those that are left behind on purpose. `*` stands for any text. */
  readonly except: readonly string[];
}

/** Those of a source's tables that nobody has decided about, as `<connection>.<entity>`. */
export function newTablesAmong({ connection, known, except }: NewTablesRule, tables: readonly string[]): string[] {
  const decided = new Set(known);
  return tables
    .filter((name) => !decided.has(name) && !except.some((pattern) => matches(pattern, name)))
    .sort()
    .map((name) => `${connection}.${name}`);
}

function matches(pattern: string, name: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return name === pattern;
  let end = first.length;
  for (const part of middle) {
    const at = name.indexOf(part, end);
    if (at < 0) return false;
    end = at + part.length;
  }
  return name.startsWith(first) && name.slice(end).endsWith(last);
}
