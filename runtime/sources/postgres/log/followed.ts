import type { Client } from "pg";
import type { PlanPublication, RowInput } from "../../../plan/index.js";
import { quoteText, transaction, withClient } from "../../../postgres/index.js";
import type { LogScope } from "../../../records/index.js";
import type { Notify } from "../../connector/index.js";
import { rowInput } from "../catalog/index.js";
import type { Server } from "../connect/index.js";

/** What one migration follows of a server, for one sink. */
export interface Followed {
  readonly server: Server;
  /** One for each entity. */
  readonly inputs: readonly RowInput[];
  readonly publication: PlanPublication;
  readonly slot: string;
  readonly sqlOf: LogScope["sqlOf"];
  readonly notify: Notify;
}

export function followedOf(server: Server, scope: LogScope, notify: Notify): Followed {
  const { publication, sink, sqlOf } = scope;
  if (!publication) throw new Error(`the plan has no publication for \`${server.name}\``);
  const all = scope.inputs.map(rowInput);
  const withChildren = new Set(all.filter(({ only }) => !only).map(({ entity }) => entity));
  const widest = all.filter(({ entity, only }) => !only || !withChildren.has(entity));
  const inputs = [...new Map(widest.map((input) => [input.entity, input])).values()];
  return { server, inputs, publication, slot: `${publication.name}_${sink}`, sqlOf, notify };
}

/** Runs `work` in a transaction that may write even if the role's do not by default, and that waits for no standby. */
export function onSource<T>(
  { server }: Followed,
  work: (client: Client) => Promise<T>,
  more: Readonly<Record<string, string>> = {},
): Promise<T> {
  const settings = { transaction_read_only: "off", synchronous_commit: "local", ...more };
  return withClient(server, (client) => transaction(client, server.schema, () => work(client), { settings }));
}

/** Runs `work` in a transaction that only reads, as even a standby allows. */
export function lookUp<T>({ server }: Followed, work: (client: Client) => Promise<T>): Promise<T> {
  return withClient(server, (client) => transaction(client, server.schema, () => work(client), { readOnly: true }));
}

/**
 * A recursive query's `family (input, oid, root)`: the relation of each input, numbered from 0, and all below it
 * unless it has `only`. `formerly` has the ids that stand in for entities whose names find nothing.
 */
export function familyOf(
  ownSchema: string,
  inputs: readonly RowInput[],
  formerly: ReadonlyMap<string, number> = new Map(),
): string {
  const named = inputs.map(({ entity, relation: { schema = ownSchema, name } }, input) => {
    return { input, schema, name, former: formerly.get(entity) };
  });
  const alone = inputs.flatMap(({ only }, input) => (only ? input : []));
  return `family (input, oid, root) AS (
    SELECT input, oid, oid
    FROM json_to_recordset(${quoteText(JSON.stringify(named))}) AS named (input int, schema text, name text, former oid),
      coalesce((
        SELECT pg_class.oid FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname = schema AND relname = name AND relkind IN ('r', 'p', 'v', 'm', 'f')
      ), former) AS oid
    WHERE oid IS NOT NULL
    UNION
    SELECT input, inhrelid, root FROM family JOIN pg_inherits ON inhparent = family.oid
    WHERE input <> ALL (ARRAY[${alone.join(", ")}]::int[])
  )`;
}
