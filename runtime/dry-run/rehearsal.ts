import type { FerryError } from "../common/index.js";
import type { LoadedPlan } from "../plan/index.js";
import { RolledBackSession, withClient } from "../postgres/index.js";
import type { Source } from "../records/index.js";
import type { Connections, Connector, Database } from "../sources/index.js";
import { AlteringStatements } from "./altering-statements.js";
import { inFewPartitions } from "./few-partitions.js";
import { blindToOwnWrites, seeingOwnWrites } from "./own-writes.js";
import { sampled } from "./sample-source.js";

interface RehearsalOptions {
  readonly sample?: number;
  readonly signal: AbortSignal;
  readonly onLost: (error: FerryError) => void;
}

/** One transaction on a database, which all the sinks that reach it as one role share. */
interface Stage {
  readonly identity: string;
  /** A role's name, or what tells one embedded Postgres from another. */
  readonly user: unknown;
  readonly session: RolledBackSession;
  readonly statements: AlteringStatements;
}

/** A plan's connections as a dry run has them. Nothing that is written through them is ever committed. */
export class Rehearsal {
  readonly #loaded: LoadedPlan;
  readonly #real: Connections;
  readonly #options: RehearsalOptions;
  readonly #stages: Stage[] = [];
  readonly #sinks = new Map<string, { readonly stage: Stage; readonly database: Database }>();
  readonly #sources = new Map<string, Promise<Source>>();
  #opening: Promise<unknown> = Promise.resolve();

  constructor(loaded: LoadedPlan, real: Connections, options: RehearsalOptions) {
    this.#loaded = loaded;
    this.#real = real;
    this.#options = options;
  }

  /** What has altered or emptied a table that was there before, in order on each database. */
  get statements(): string[] {
    return this.#stages.flatMap(({ statements }) => statements.committed);
  }

  connector(name: string): Connector {
    return this.#real.connector(name);
  }

  /** A connection that is no sink is only ever asked which database it is. */
  async database(name: string): Promise<Database> {
    const { flows, models } = this.#loaded.plan;
    if (name !== models?.connection && !flows.some(({ sink }) => sink === name)) return this.#real.database(name);
    const opening = this.#opening.then(async () => this.#sinks.get(name) ?? this.#openSink(name));
    this.#opening = opening.catch(() => {});
    return (await opening).database;
  }

  /** These sinks, which are open, in groups that share a transaction. */
  byTransaction(names: readonly string[]): string[][] {
    const groups = this.#stages.map((stage) => names.filter((name) => this.#sinks.get(name)?.stage === stage));
    return groups.filter((group) => group.length > 0);
  }

  source(name: string): Promise<Source> {
    const opening = this.#sources.get(name) ?? this.#openSource(name);
    this.#sources.set(name, opening);
    opening.catch(() => this.#sources.delete(name));
    return opening;
  }

  async close(): Promise<void> {
    await this.#opening;
    await Promise.all(this.#stages.map(({ session }) => session.close()));
  }

  async #openSink(name: string): Promise<{ stage: Stage; database: Database }> {
    const real = await this.#real.database(name);
    const identity = await real.identity();
    const user = real.embedded
      ? Reflect.get(real, "connect")
      : await withClient(real, async (client) => (await client.query("SELECT current_user")).rows[0].current_user);
    const stage = this.#stages.find((each) => each.identity === identity && each.user === user) ?? {
      identity,
      user,
      ...(await this.#begin(real)),
    };
    if (!this.#stages.includes(stage)) this.#stages.push(stage);
    const sink = { stage, database: stage.session.lendTo(real, stage.statements.watcher(real.schema)) };
    this.#sinks.set(name, sink);
    return sink;
  }

  async #begin(real: Database): Promise<Pick<Stage, "session" | "statements">> {
    const { sample, signal, onLost } = this.#options;
    const statements = await withClient(real, (client) => AlteringStatements.of(client));
    const settings = {
      "ferry.sampling": sample === undefined ? "off" : "on",
      // A run gives a server this much to build its indexes with.
      ...(!real.embedded && { maintenance_work_mem: "256MB" }),
    };
    return { statements, session: await RolledBackSession.open(real, { settings, signal, onLost }) };
  }

  async #openSource(name: string): Promise<Source> {
    const { sample, signal } = this.#options;
    let source = await this.#real.source(name);
    if (this.connector(name).hasPostgresCatalog) {
      const database = await this.#real.database(name);
      const identity = await database.identity();
      const sessions = this.#stages.filter((stage) => stage.identity === identity).map(({ session }) => session);
      for (const session of sessions) source = await seeingOwnWrites(source, database, session);
    } else if (this.#sinks.has(name)) {
      source = blindToOwnWrites(source, name);
    }
    return sample === undefined
      ? inFewPartitions(source, this.#loaded.plan)
      : sampled(source, this.#loaded, sample, signal);
  }
}
