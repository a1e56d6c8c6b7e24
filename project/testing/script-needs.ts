// What scripts expect of a server, and a new embedded Postgres lacks.
import { FerryError } from "../../runtime/common/index.js";
import { extensionsIn, type LoadedPlan, scriptsOf } from "../../runtime/plan/index.js";
import { quoteName, withClient } from "../../runtime/postgres/index.js";
import type { Database } from "../../runtime/sources/index.js";

const LACKS_ROLE = /^sql\/.*: role "(.+)" does not exist$/;

/** The extensions that the plan's scripts create. */
export function extensionsOf(loaded: LoadedPlan): string[] {
  return extensionsIn(scriptsOf(loaded));
}

/** Whenever `run` is refused because a script names a role that does not exist, creates the role and runs it again. */
export async function withStandInRoles<T>(database: Database, run: () => Promise<T>): Promise<T> {
  for (const created = new Set<string>(); ; ) {
    try {
      return await run();
    } catch (error) {
      const role = error instanceof FerryError ? LACKS_ROLE.exec(error.message)?.[1] : undefined;
      if (role === undefined || created.has(role)) throw error;
      created.add(role);
      await withClient(database, (client) => client.query(`CREATE ROLE ${quoteName(role)}`));
    }
  }
}
