import { buffer } from "node:stream/consumers";
import type { Client, QueryResult } from "pg";
import { type Answer, applies, type Condition, type PlanFlow, type Step } from "../plan/index.js";
import { copyIn, quoteName } from "../postgres/index.js";
import { type Chunk, splitCopy } from "../records/index.js";
import { addCounts, type Counts, NO_COUNTS } from "../results/index.js";
import type { RejectedRow } from "./rejections.js";

export type Encoded = ReturnType<Chunk["encode"]>;

/** What a program's steps gave. The counts leave out `read` and `rejected`, which the caller knows. */
export interface Reported {
  readonly counts: Counts;
  readonly rejected: readonly RejectedRow[];
}

interface FlowSql {
  readonly flow: PlanFlow;
  readonly conditions: readonly Condition[];
  readonly sqlOf: (step: Step) => string;
}

/** Replays a flow's SQL inside a transaction that the caller has begun. */
export class Staging {
  readonly client: Client;
  readonly flow: PlanFlow;
  readonly #sql: FlowSql;

  constructor(client: Client, sql: FlowSql) {
    this.client = client;
    this.flow = sql.flow;
    this.#sql = sql;
  }

  /** Defines the flow's functions and creates its temporary tables, and then any `more`. */
  async open(more: readonly Step[] = []): Promise<void> {
    const { functions, stage } = this.flow.programs;
    // A deferred constraint would fail at the commit, where no record can be blamed.
    await this.send(["SET CONSTRAINTS ALL IMMEDIATE", ...functions, ...stage, ...more]);
  }

  /** Sends the statements whose conditions hold, in one round trip. */
  async send(statements: readonly (Step | string)[]): Promise<QueryResult[]> {
    const { conditions, sqlOf } = this.#sql;
    const texts = statements.flatMap((statement) => {
      if (typeof statement === "string") return statement;
      return applies(statement, conditions) ? sqlOf(statement) : [];
    });
    return texts.length === 0 ? [] : [await this.client.query(texts.join("\n;\n"))].flat();
  }

  /** Sends a step that has parameters. */
  async sendWith(step: Step, values: unknown[]): Promise<void> {
    await this.client.query(this.#sql.sqlOf(step), values);
  }

  /** `firstRecord` is how many records the tables hold already. */
  async copy(encoded: Encoded, firstRecord: number = 0): Promise<void> {
    for (const whole of encoded) {
      const split = this.flow.splitTables?.find(({ parts }) => parts[0]?.table === whole.table);
      for (const { table, data } of split ? splitCopy(await bytesOf(whole.data), split, firstRecord) : [whole]) {
        await copyIn(this.client, `COPY ${quoteName(table)} FROM STDIN (FORMAT binary)`, data);
      }
    }
  }

  /** Sends a program, or its last steps, and then `after`, in one round trip. */
  async run(steps: readonly Step[], after: readonly string[] = []): Promise<Reported> {
    const asked = steps.filter((step) => step.gives && applies(step, this.#sql.conditions));
    const answers = (await this.send([...steps, ...after])).slice(-asked.length - after.length);
    const rowsOf = (answer: Answer): unknown[] =>
      asked.flatMap(({ gives }, at) => (gives === answer ? (answers[at]?.rows ?? []) : []));
    const [rejected, filtered, written] = [rowsOf("rejected"), rowsOf("filtered"), rowsOf("written")];
    const filters = (filtered as Record<string, string>[]).map((row) => ({
      target: row.target ?? null,
      predicate: row.predicate ?? "",
      count: Number(row.count),
    }));
    const gains = (written as Record<string, string>[]).map((row) => ({
      target: row.target ?? null,
      inserted: Number(row.inserted),
      updated: Number(row.updated),
      deleted: Number(row.deleted),
    }));
    const counts = addCounts(NO_COUNTS, {
      ...NO_COUNTS,
      written: gains.reduce((sum, { target, inserted }) => (target === null ? sum + inserted : sum), 0),
      filtered: filters.reduce((sum, { target, count }) => (target === null ? sum + count : sum), 0),
      targets: gains.flatMap(({ target, ...rows }) => (target === null ? [] : { target, ...rows })),
      filters,
    });
    return { counts, rejected: rejected as RejectedRow[] };
  }
}

async function bytesOf(data: Uint8Array | AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  return data instanceof Uint8Array ? data : buffer(data);
}
