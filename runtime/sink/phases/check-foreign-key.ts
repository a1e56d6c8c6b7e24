import type { Client } from "pg";
import { counted } from "../../common/index.js";
import type { Check } from "../../results/index.js";
import { countUnrecordedOrphans, forgetChange, type RecordedChange } from "../../store/index.js";
import {
  countOrphans,
  type ForeignKey,
  listOrphans,
  orphanDigests,
  readExamples,
  type Table,
} from "../inspect/index.js";
import { attempt } from "../session/index.js";

/** A foreign key that is back in place, or as nearly as it can be, and has yet to be checked. */
export interface UncheckedKey {
  readonly flow?: string;
  readonly table: Table;
  readonly key: Pick<ForeignKey, "name" | "columns" | "references">;
  /**
   * The statement that validates it; or why there is nothing to validate, so that only a query can check it; or how
   * the table's key `differs` from the plan's.
   */
  readonly proof:
    | { readonly validate: string }
    | { readonly absent: string }
    | { readonly skipped: string }
    | { readonly differs: string };
  readonly restores?: RecordedChange;
  /** The plan's query for its orphans, if it is the plan's. */
  readonly orphans?: string;
}

/** Two validations of one table would only wait for each other. */
export function byTable(keys: readonly UncheckedKey[]): UncheckedKey[][] {
  const groups = new Map<number, UncheckedKey[]>();
  for (const key of keys) groups.set(key.table.oid, [...(groups.get(key.table.oid) ?? []), key]);
  return [...groups.values()];
}

/** `atCutover`: a failure rolls back the transaction that added the keys, and the source can still be mended. */
export async function checkForeignKeys(
  client: Client,
  keys: readonly UncheckedKey[],
  atCutover = false,
): Promise<Check[]> {
  const checks: Check[] = [];
  for (const key of keys) checks.push(await checkForeignKey(client, key, atCutover));
  return checks;
}

/** Validates a foreign key or lists its orphans. One that was dropped stays on record until it passes. */
async function checkForeignKey(client: Client, unchecked: UncheckedKey, atCutover: boolean): Promise<Check> {
  const { flow, table, key, proof, restores } = unchecked;
  const subject = `${table.name} (${key.columns.join(", ")}) → ${key.references.table.replaceAll('"', "")}`;
  const check = (status: Check["status"], found: string, examples?: Check["examples"]): Check => {
    const advice = `; mend ${flow === undefined ? "those rows" : "the source"}, and cut over again`;
    const message = `${subject}: ${atCutover && status === "failed" ? found.replace(/\.$/, "") + advice : found}`;
    return { kind: "foreign_key", flow, name: key.name, status, message, examples };
  };
  const examples = (): Promise<Check["examples"]> =>
    unchecked.orphans === undefined ? listOrphans(client, table, key) : readExamples(client, unchecked.orphans);
  if ("skipped" in proof) return check("skipped", proof.skipped);
  if ("differs" in proof) {
    const message = `${subject}: ${proof.differs}; drop the constraint, or take out \`on_delete\``;
    return { kind: "foreign_key", flow, name: key.name, status: "failed", message };
  }
  if (restores !== undefined && "absent" in proof) {
    const { rows } = await client.query("SELECT WHERE to_regclass($1) IS NOT NULL", [key.references.table]);
    const found = `it is still dropped, and its statement is in _ferry_restore: ${proof.absent}`;
    return check("failed", found, rows.length > 0 ? await examples() : []);
  }

  // One that was NOT VALID before stays so, unless the plan itself asks for it.
  const tolerated = unchecked.orphans === undefined ? restores?.detail?.orphansBefore : undefined;
  const validates = "validate" in proof && tolerated === undefined;
  const failure = validates ? await attempt(client, proof.validate) : undefined;
  const count = (): Promise<number> =>
    tolerated === undefined
      ? countOrphans(client, table, key)
      : countUnrecordedOrphans(client, table.oid, key.name, orphanDigests(table, key));
  const orphans = validates && failure === undefined ? 0 : await count();
  if (failure !== undefined || orphans > 0) {
    const found = orphans === 0 ? failure?.message : counted(orphans, tolerated ? "new orphan" : "orphan");
    return check(
      "failed",
      `${found}${"absent" in proof || atCutover ? "" : ", so the constraint stays NOT VALID"}`,
      await examples(),
    );
  }
  if (restores !== undefined) await forgetChange(client, restores);
  if ("absent" in proof)
    return check("passed", `no orphans, though no constraint was added or validated: ${proof.absent}`);
  return check("passed", validates ? "valid" : "no new orphans; NOT VALID, as it was");
}
