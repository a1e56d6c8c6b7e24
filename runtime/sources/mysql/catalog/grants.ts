import type { Session } from "../connect/index.js";

const GRANT = /^(GRANT|REVOKE) ([A-Z_, ]+) ON (?:\*|`((?:[^`]|``)*)`)\.\* /;

/** Those of these privileges that the user does not have on the whole of the connection's database. */
export async function lackedPrivileges(session: Session, wanted: readonly string[]): Promise<string[]> {
  const [[database] = []] = await session.query("SELECT DATABASE()");
  const given = { GRANT: new Set<string>(), REVOKE: new Set<string>() };
  for (const [line] of await session.query("SHOW GRANTS")) {
    const [, verb, privileges, pattern] = GRANT.exec(line ?? "") ?? [];
    if (!privileges || (pattern !== undefined && !isLike(database ?? "", pattern.replaceAll("``", "`")))) continue;
    for (const name of privileges.split(", ")) given[verb as keyof typeof given].add(name);
  }
  const isIn = (names: ReadonlySet<string>, name: string): boolean => names.has(name) || names.has("ALL PRIVILEGES");
  return wanted.filter((name) => !isIn(given.GRANT, name) || isIn(given.REVOKE, name));
}

/** A grant names its databases by a pattern, as for `LIKE`. */
function isLike(name: string, pattern: string): boolean {
  const source = pattern.replace(/\\?(.)/gsu, (written, character: string) =>
    written === "%" ? ".*" : written === "_" ? "." : `\\u{${character.codePointAt(0)!.toString(16)}}`,
  );
  return new RegExp(`^${source}$`, "su").test(name);
}
