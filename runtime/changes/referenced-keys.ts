import type { Client } from "pg";
import type { FlowFollow, LoadedPlan } from "../plan/index.js";
import type { ChangeKey } from "../records/index.js";
import type { ChangeQueue } from "../store/index.js";
import { referrersOf } from "./followed-plan.js";

/**
 * Finds the keys that a batch brings to, or takes from, tables that an `on_missing` looks in. Those are queued, and not
 * the records that refer to them: a batch of the referring flow may be under way, whose links cannot be seen yet.
 */
export class ReferencedKeys {
  readonly #tables: readonly (NonNullable<FlowFollow["referenced"]>[number] & { readonly before: Set<ChangeKey> })[];

  constructor(
    private readonly client: Client,
    private readonly loaded: LoadedPlan,
    { referenced = [] }: FlowFollow,
  ) {
    this.#tables = referenced.map((each) => ({ ...each, before: new Set() }));
  }

  /** Before the rows of the listed records are taken back. */
  async noteBefore(): Promise<void> {
    for (const { table, before } of this.#tables) for (const key of await this.#listed(table)) before.add(key);
  }

  /** The keys that the listed records give the table, and did not before. */
  async gained(table: string): Promise<ChangeKey[]> {
    const { before } = this.#tables.find((each) => each.table === table) ?? {};
    return before ? (await this.#listed(table)).filter((key) => !before.has(key)) : [];
  }

  /** Once all of the batch's records are listed, loaded and settled. */
  async queueChanges(queue: ChangeQueue): Promise<void> {
    for (const { table, before } of this.#tables) {
      const gained = (await this.#listed(table)).filter((key) => !before.delete(key));
      await queue.add(referrersOf(this.loaded.plan, table), [...before, ...gained]);
      before.clear();
    }
  }

  async #listed(table: string): Promise<ChangeKey[]> {
    const { keys } = this.#tables.find((each) => each.table === table) ?? {};
    const { rows = [] } = keys ? await this.client.query<{ key: ChangeKey }>(this.loaded.sqlOf(keys)) : {};
    return rows.map(({ key }) => key);
  }
}
