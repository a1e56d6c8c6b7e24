import type { Client } from "pg";
import type { ConnectorDescription } from "../../plan/index.js";
import type { Reach, ValueForms } from "../../postgres/index.js";
import type { Source } from "../../records/index.js";

/** A connection's options: defaults filled in, variables substituted and paths made absolute. */
export type ConnectionOptions = Readonly<Record<string, unknown>>;

/** Tells the user something that stops nothing, such as what a silent connection is waiting for. */
export type Notify = (message: string) => void;

/** A connection type. Its driver is imported inside `open…`, so that a command loads only the drivers it uses. */
export interface Connector extends ConnectorDescription {
  /** The URL of a module whose default export is this connector, for worker threads. Without it, runs use none. */
  readonly module?: string;
  /** Whether this is its kind of `--from`: a URL, which becomes its option `url`, or else a file, which becomes its `path`. */
  recognises?(from: string): boolean;
  /** Only the thread that took one of its snapshots can read in it. */
  readonly snapshotsStayInThread?: boolean;
  /** How many partitions one thread can keep the sink busy with. It is 1 unless its records need little decoding. */
  readonly lanesPerThread?: number;
  /** It reads files, and a run cannot go on with one that has been edited. */
  readonly readsFiles?: boolean;
  /** Refuses options that contradict each other. `stated` names those that the user wrote although they are defaults. */
  checkOptions?(name: string, options: ConnectionOptions, stated: readonly string[]): void;
  openSource?(name: string, options: ConnectionOptions, notify?: Notify): Promise<Source>;
  /** For the sink and state roles. */
  openDatabase?(name: string, options: ConnectionOptions, notify?: Notify): Promise<Database>;
}

/** A Postgres that ferryc writes to. */
export interface Database {
  readonly name: string;
  readonly schema: string;
  readonly dropIndexes: boolean;
  readonly foreignKeys: "defer" | "enforce";
  /** Whether the user's triggers on existing targets fire during the load, or are suspended for it. */
  readonly triggers: "fire" | "disable";
  /** It has one connection, in this thread: `connect` waits until the client before has ended. */
  readonly embedded: boolean;
  /** A connected client, which raises no `error` event. Ending it is up to the caller. */
  connect(): Promise<Client>;
  /** In place of ending a client that is in no transaction, so that `connect` may give it out again. */
  release?(client: Client): Promise<void>;
  /** Tells this database from any other, holds no secret, and survives a restart. */
  identity(): Promise<string>;
  /** May be asked while a client is connected. */
  valueForms(): Promise<ValueForms>;
  /** Only a server has it. It uses `client`, if the caller has one at hand that is in no transaction. */
  reach?(client?: Client): Promise<Reach>;
  close(): Promise<void>;
}
