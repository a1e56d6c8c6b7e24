import type { Client } from "pg";
import { MOST_DISTANT_LANES } from "../../../postgres/index.js";
import { PipelinedClient } from "./pipelined-client.js";

/** Long enough to span the gap between two partitions, and too short to hold a server's connection for nothing. */
const LINGER_MS = 250;
/** From a distant server, those gaps are so many round trips long, and a new connection takes several. */
const LINGER = { roundTrips: 200, mostMs: 10_000 };
/** A follower comes back with each change, and several flows may at once. */
const WHILE_FOLLOWING = { most: 4, lingerMs: 10_000 };

/** Clients between two uses. A new session costs the server about as much as loading 10,000 rows. */
export class IdleClients {
  /** Every idle client of this thread, with its keeper. */
  static readonly #all = new Map<Client, IdleClients>();

  /** Ends them all, since several connections may name one server, and share its limits. Tells whether there were any. */
  static async makeRoom(): Promise<boolean> {
    const all = [...this.#all];
    await Promise.all(all.map(([client, keeper]) => keeper.#end(client)));
    return all.length > 0;
  }

  readonly #timers = new Map<Client, NodeJS.Timeout>();
  #limits: { readonly most: number; readonly lingerMs: number };

  constructor(most: number) {
    this.#limits = { most, lingerMs: LINGER_MS };
  }

  get count(): number {
    return this.#timers.size;
  }

  keepLonger(): void {
    this.#limits = WHILE_FOLLOWING;
  }

  keepMany(): void {
    this.#limits = { ...this.#limits, most: Math.max(this.#limits.most, MOST_DISTANT_LANES) };
  }

  /** Keeps the client for a moment, or ends it if enough are waiting. */
  async keep(client: Client): Promise<void> {
    if (this.#timers.size >= this.#limits.most) return client.end();
    const end = (): void => void this.#end(client);
    const roundTripMs = client instanceof PipelinedClient && client.hasHadTransaction ? client.roundTripMs : 0;
    const forDistance = Math.min(LINGER.roundTrips * roundTripMs, LINGER.mostMs);
    this.#timers.set(client, setTimeout(end, Math.max(this.#limits.lingerMs, forDistance)));
    IdleClients.#all.set(client, this);
  }

  /** The one kept last, so that those which are not needed run out. */
  take(): Client | undefined {
    const client = [...this.#timers.keys()].at(-1);
    if (client) this.forget(client);
    return client;
  }

  forget(client: Client): void {
    clearTimeout(this.#timers.get(client));
    this.#timers.delete(client);
    IdleClients.#all.delete(client);
  }

  #end(client: Client): Promise<void> {
    this.forget(client);
    return client.end();
  }
}
