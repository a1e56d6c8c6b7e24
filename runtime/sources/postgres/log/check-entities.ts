import type { Client } from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import { type Field, innermost } from "../../../plan/index.js";
import { serverVersion, together } from "../../../postgres/index.js";
import { printsBySetting, readRelation, unknownEntity } from "../catalog/index.js";
import type { Followed } from "./followed.js";
import type { Entity, Table } from "./tables.js";

const KINDS = { v: "a view", m: "a materialized view", f: "a foreign table" } as const;

/** Refuses, all at once, the entities whose keys the log would not give, or whose writes a publication would break. */
export async function checkEntities(client: Client, { server }: Followed, entities: readonly Entity[]): Promise<void> {
  const version = await serverVersion(client);
  const faults = await together(client, entities, async (entity) => {
    const { input, tables } = entity;
    if (tables.length === 0) throw await unknownEntity(client, server.name, input.entity);
    const fault =
      tables.map((table) => tableFault(table, input.key, version)).find(Boolean) ??
      (await keyFault(client, server.schema, entity));
    return fault ? [[`${server.name}.${input.entity}`, fault] as const] : [];
  });
  const refused = new Map(faults.flat());
  if (refused.size === 0) return;
  const them = refused.size === 1 ? "it" : "them";
  const names = [...refused.keys()].map((name) => (/^[\w.]+$/.test(name) ? name : JSON.stringify(name)));
  throw new FerryError({
    code: "F0423",
    exit: EXIT.refused,
    message: [...refused].map(([name, fault]) => `\`${name}\` cannot be followed: ${fault}`).join("; "),
    help: `to load ${them} at the start and again at cutover instead, set \`runtime: {follow: {reload: [${names.join(", ")}]}}\``,
  });
}

function tableFault(table: Table, key: readonly string[], version: number): string | undefined {
  const it = table.isRoot ? "it" : `${table.sql}, which holds some of its rows,`;
  const mend = `ALTER TABLE ${table.sql}`;
  const coversKey = (columns: readonly string[]): boolean => key.every((name) => columns.includes(name));
  if (table.kind !== "r" && table.kind !== "p") return `${it} is ${KINDS[table.kind]}, which has no log`;
  if (table.kind === "r" && !table.isLogged) return `${it} is unlogged (${mend} SET LOGGED)`;
  if (table.key.length === 0) {
    return `${it} has no primary key, and once it is published Postgres would refuse its updates and deletes`;
  }
  if (key.length !== table.key.length || !coversKey(table.key)) {
    return `${it} has the primary key (${table.key.join(", ")}), and not (${key.join(", ")}) as in the lock`;
  }
  if (table.isKeyDeferrable) return `${it} has a deferrable primary key, by which the log cannot name a row`;
  const generated = key.find((name) => table.generated.includes(name));
  if (generated) return `${it} has the generated column \`${generated}\` in its key, which the log leaves out`;
  // A partitioned table has no rows, so only the identities of its partitions count.
  if (table.kind === "p") return undefined;
  const useKey = `(${mend} REPLICA IDENTITY DEFAULT)`;
  if (table.identity === "n") return `${it} has the replica identity NOTHING, which hides its key ${useKey}`;
  if (table.identity === "i" && !coversKey(table.identityColumns)) {
    return `${it} has its replica identity on another index, which hides its key ${useKey}`;
  }
  const isInIdentity = (name: string): boolean => table.identity === "f" || table.identityColumns.includes(name);
  if (version >= 18 && table.generated.some(isInIdentity)) {
    return `${it} has a generated column in its replica identity, and once it is published Postgres would refuse its updates and deletes ${useKey}`;
  }
  return undefined;
}

const HAS_OWN_CAST = `SELECT FROM pg_cast JOIN pg_type ON pg_type.oid = castsource
WHERE castsource = $1::regtype AND casttarget = 'text'::regtype AND castmethod = 'f'
  AND typnamespace <> 'pg_catalog'::regnamespace`;

/** The log prints a key in its column's type, and the sink reads that text in the locked type. Both must agree. */
async function keyFault(client: Client, ownSchema: string, { input }: Entity): Promise<string | undefined> {
  const { schema = ownSchema, name } = input.relation;
  for (const column of (await readRelation(client, [{ schema, name }]))?.key ?? []) {
    const { field, baseType } = column;
    const locked = input.locked?.fields.find((each) => each.name === field.name);
    const subject = `its key column \`${field.name}\` is ${baseType}`;
    if (printsBySetting(column) || (await client.query(HAS_OWN_CAST, [baseType])).rowCount) {
      return `${subject}, whose text in the log may not name the same value elsewhere`;
    }
    if (locked && textForm(locked) !== textForm(field)) {
      return `${subject}, which is not its type in the lock (run \`ferryc discover\`)`;
    }
  }
  return undefined;
}

/** Types of one form read each other's text as a cast would convert their values. */
function textForm({ type, declared = "" }: Field): string {
  const inner = innermost(type);
  const kind = inner.kind === "enum" ? "utf8" : inner.kind;
  return [
    type.kind === "list",
    kind,
    inner.kind === "float" && inner.bits,
    /^(character\(|bpchar)/.test(declared),
  ].join();
}
