import { buffer } from "node:stream/consumers";
import type { Client, QueryResult } from "pg";
import { type Answer, applies, type Condition, type PlanFlow, type Step } from "../plan/index.js";
import { copyAhead, copyIn, quoteName, sendAhead } from "../postgres/index.js";
import { type Chunk, splitCopy } from "../records/index.js";
import { addCounts, type Counts, NO_COUNTS, type Tally } from "../results/index.js";
import { type IdKeeper, listNumbered } from "../store/index.js";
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
  /** Absent where nothing that is written will be kept, so that `id_of` must hand out no number. */
  readonly ids?: IdKeeper;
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
    await this.sendAhead(["SET CONSTRAINTS ALL IMMEDIATE", ...functions, ...stage, ...more]);
  }

  /** Sends the statements whose conditions hold, in one round trip unless one `numbers`. Gives the results after that. */
  async send(statements: readonly (Step | string)[]): Promise<QueryResult[]> {
    const { conditions, sqlOf, ids } = this.#sql;
    const texts: string[] = [];
    const flush = async (rowMode?: "array"): Promise<QueryResult[]> => {
      const query = { text: texts.splice(0).join("\n;\n"), rowMode };
      return query.text === "" ? [] : [await this.client.query(query)].flat();
    };
    for (const statement of statements) {
      if (typeof statement === "string") texts.push(statement);
      else if (applies(statement, conditions)) texts.push(sqlOf(statement));
      if (typeof statement === "string" || !statement.numbers) continue;
      await listNumbered(this.client, ids, statement.numbers, (await flush("array")).at(-1)?.rows[0]);
    }
    return flush();
  }

  /** The same for statements that give nothing and that no record can make fail. It does not wait for them. */
  async sendAhead(statements: readonly (Step | string)[]): Promise<void> {
    const { conditions, sqlOf } = this.#sql;
    const texts = statements.flatMap((each) =>
      typeof each === "string" ? each : applies(each, conditions) ? sqlOf(each) : [],
    );
    await sendAhead(this.client, texts.join("\n;\n"));
  }

  sqlOf(step: Step): string {
    return this.#sql.sqlOf(step);
  }

  /** Sends a step that has parameters. */
  async sendWith(step: Step, values: unknown[]): Promise<void> {
    await this.client.query(this.#sql.sqlOf(step), values);
  }

  /** `firstRecord` is how many records the tables hold already. */
  async copy(encoded: Encoded, firstRecord: number = 0): Promise<void> {
    await this.#copy(encoded, firstRecord, copyIn);
  }

  /** The same without waiting for the server. If it refuses the records, the next statement throws its error. */
  async copyAhead(encoded: Encoded): Promise<void> {
    await this.#copy(encoded, 0, copyAhead);
  }

  async #copy(encoded: Encoded, firstRecord: number, copy: typeof copyIn | typeof copyAhead): Promise<void> {
    for (const whole of encoded) {
      const split = this.flow.splitTables?.find(({ parts }) => parts[0]?.table === whole.table);
      for (const { table, data } of split ? splitCopy(await bytesOf(whole.data), split, firstRecord) : [whole]) {
        await copy(this.client, `COPY ${quoteName(table)} FROM STDIN (FORMAT binary)`, data);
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
      tallies: (rowsOf("tallies") as Tally[]).map((row) => ({ ...row, count: Number(row.count) })),
    });
    return { counts, rejected: rejected as RejectedRow[] };
  }
}

async function bytesOf(data: Uint8Array | AsyncIterable<Uint8Array>): Promise<Uint8Array> {
  return data instanceof Uint8Array ? data : buffer(data);
}
