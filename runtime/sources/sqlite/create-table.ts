// What only a table's `CREATE TABLE` says, and no pragma does.

export interface TableClauses {
  /** The condition of each. */
  readonly checks: readonly string[];
  /** Other than `BINARY`. */
  readonly collations: readonly string[];
  /** Whether each foreign key is deferred, by its `id` in `foreign_key_list`. */
  readonly deferred: readonly boolean[];
  readonly resolvesConflicts: boolean;
}

const QUOTED = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]/;
const COMMENT = /--[^\n]*|\/\*[^]*?(?:\*\/|$)/;

export function readClauses(createTable: string): TableClauses {
  // With names, strings and comments blotted out, nothing that a user wrote can pass for a keyword. Offsets stay.
  const bare = createTable.replace(new RegExp(`(${QUOTED.source})|${COMMENT.source}`, "g"), (text, quoted?: string) =>
    (quoted ? "#" : " ").repeat(text.length),
  );
  const checks = [...bare.matchAll(/\bCHECK\s*\(/gi)].map(({ index, 0: opening }) => {
    const start = index + opening.length;
    let end = start;
    for (let depth = 1; depth > 0 && end < bare.length; end += 1)
      depth += bare[end] === "(" ? 1 : bare[end] === ")" ? -1 : 0;
    return createTable
      .slice(start, end - 1)
      .replace(/\s+/g, " ")
      .trim();
  });
  const collations = [...bare.matchAll(/\b(COLLATE\b\s*)(\w+|#+)/gi)].map(({ index, 0: all, 1: keyword = "" }) =>
    createTable
      .slice(index + keyword.length, index + all.length)
      .replace(/\W/g, "")
      .toUpperCase(),
  );
  const foreignKeys = bare
    .replace(/\s+/g, " ")
    .split(/\bREFERENCES\b/i)
    .slice(1);
  return {
    checks,
    collations: [...new Set(collations)].filter((name) => name !== "BINARY"),
    // SQLite numbers them from the last.
    deferred: foreignKeys.map((clause) => /(?<!\bNOT )\bDEFERRABLE INITIALLY DEFERRED\b/i.test(clause)).reverse(),
    resolvesConflicts: /\bON\s+CONFLICT\s+(IGNORE|REPLACE)\b/i.test(bare),
  };
}
