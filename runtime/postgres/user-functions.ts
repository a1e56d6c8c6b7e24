// A user's function may read other tables, and may name things as its database's search path finds them. Postgres records
// neither, so these conditions take any such function to do both.

/** For a row of `pg_proc`. */
const IS_THE_USERS = `pg_proc.oid >= 16384
  AND NOT EXISTS (SELECT FROM pg_depend AS member WHERE (member.classid, member.objid, member.deptype) = ('pg_proc'::regclass, pg_proc.oid, 'e'))`;

/** For a row of `pg_proc`: it is the user's, and has no search path of its own. */
export const TAKES_CALLERS_PATH = `${IS_THE_USERS}
  AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
  AND NOT EXISTS (SELECT FROM unnest(proconfig) AS setting WHERE setting ~ '^search_path=')`;

/**
 * For a check in `pg_constraint`: it may depend on more than its row, such as another table or the clock. `pg_depend`
 * leaves Postgres's own functions out, so they are read from the stored expression.
 */
export const LOOKS_BEYOND_ROW = `(conbin::text ~ '[{]SQLVALUEFUNCTION' OR EXISTS (
  SELECT FROM regexp_matches(conbin::text, ':(?:op)?funcid ([0-9]+)', 'g') AS called JOIN pg_proc ON pg_proc.oid = called[1]::oid
  WHERE provolatile <> 'i' OR ${IS_THE_USERS}))`;
