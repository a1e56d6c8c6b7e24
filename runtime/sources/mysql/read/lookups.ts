import { EXIT, FerryError } from "../../../common/index.js";
import type { PlanInput } from "../../../plan/index.js";
import type { Catalog, Table } from "../catalog/index.js";
import { errorNumber, type Server, type Session } from "../connect/index.js";

const TABLE_CHANGED = 1412;

const FAILURES = {
  schema: { code: "F0502", exit: EXIT.cannotConnect },
  rows: { code: "F0602", exit: EXIT.unfinished },
} as const;

/** Short questions to a server, outside any snapshot. Each fails as the user is to see it. */
export class Lookups {
  readonly server: Server;
  readonly #catalog: Catalog;
  /** As last read, so that a partition does not ask again. */
  readonly #tables = new Map<string, Table>();

  constructor(server: Server, catalog: Catalog) {
    this.server = server;
    this.#catalog = catalog;
  }

  async table(entity: string): Promise<Table> {
    return this.#tables.get(entity) ?? this.withTable(entity, "rows", async (_, table) => table);
  }

  /** Runs a lookup with the table as the catalog has it now. */
  withTable<T>(
    entity: string,
    what: keyof typeof FAILURES,
    work: (session: Session, table: Table) => Promise<T>,
  ): Promise<T> {
    return this.ask(entity, what, async (session) => {
      const table = await this.#catalog.table(session, entity);
      this.#tables.set(entity, table);
      return work(session, table);
    });
  }

  ask<T>(entity: string | undefined, what: keyof typeof FAILURES, work: (session: Session) => Promise<T>): Promise<T> {
    return this.server.lookUp(work).catch((error: unknown) => {
      throw this.failure(entity, what, error);
    });
  }

  failure(entity: string | undefined, what: keyof typeof FAILURES, cause: unknown): FerryError {
    if (cause instanceof FerryError) return cause;
    const name = entity === undefined ? this.server.name : `${this.server.name}.${entity}`;
    const hasChanged = errorNumber(cause) === TABLE_CHANGED;
    const reason = hasChanged
      ? "it was truncated, rebuilt or made anew after the snapshot was taken"
      : (cause as Error).message;
    const help = hasChanged ? "once it is left alone, start again with `ferryc run --fresh`" : undefined;
    return new FerryError({ ...FAILURES[what], message: `cannot read \`${name}\`: ${reason}`, help }, { cause });
  }

  /** These tables as the catalog has them now. One that does not exist is left out. */
  async existingTables(session: Session, inputs: readonly Pick<PlanInput, "entity">[]): Promise<Map<string, Table>> {
    const tables = new Map<string, Table>();
    for (const entity of new Set(inputs.map((input) => input.entity))) {
      try {
        tables.set(entity, await this.#catalog.table(session, entity));
        this.#tables.set(entity, tables.get(entity)!);
      } catch (error) {
        if (!(error instanceof FerryError && error.code === "F0406")) throw error;
      }
    }
    return tables;
  }
}
