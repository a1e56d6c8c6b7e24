import { EXIT, FerryError } from "../../../common/index.js";
import type { PlanInput } from "../../../plan/index.js";
import type { ChangeKey } from "../../../records/index.js";
import type { Table } from "../catalog/index.js";
import type { Server, Session } from "../connect/index.js";

/** What the log needs of its source. */
export interface Followed {
  readonly server: Server;
  /** One for each followed table. */
  readonly inputs: readonly PlanInput[];
  /** These tables as the catalog has them now, by name. One that does not exist is left out. */
  readonly tables: (
    session: Session,
    inputs: readonly Pick<PlanInput, "entity">[],
  ) => Promise<ReadonlyMap<string, Table>>;
  /** The key of every row, with null for one that Postgres cannot hold. */
  readonly keys: (input: PlanInput) => AsyncIterable<readonly (ChangeKey | null)[]>;
  /** Any error as the user is to see it. */
  readonly failure: (cause: unknown) => FerryError;
}

export function lostLog({ name }: Server, why: string): FerryError {
  return new FerryError({
    code: "F0630",
    exit: EXIT.unfinished,
    message: `some of the log of \`${name}\` is lost: ${why}`,
    help: "run `ferryc follow --resync`, which reads every record again",
  });
}

export function refusal(code: string, message: string, help: string): FerryError {
  return new FerryError({ code, exit: EXIT.refused, message, help });
}
