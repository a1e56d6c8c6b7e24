import type { Client } from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import type { Field, RowInput } from "../../../plan/index.js";
import { classifyError, errorMessage, quoteName } from "../../../postgres/index.js";
import { driftOf, refuseDrift } from "../../../records/rows/index.js";
import type { CatalogRelation } from "./catalog.js";

/** Refuses a relation that has drifted from the lock, or of which this role cannot read every row. */
export async function refuseUnfitEntity(client: Client, input: RowInput, relation: CatalogRelation): Promise<void> {
  const entity = `\`${input.connection}.${input.entity}\``;
  const refusal = (message: string, help?: string) =>
    new FerryError({ code: "F0405", exit: EXIT.refused, message, help });
  if (input.only && relation.isPartitioned) {
    throw refusal(`${entity} is partitioned, so under \`only: true\` it has no rows`, "take out `only:`");
  }
  const typeName = (field: Field): string => {
    const digits = field.type.kind === "decimal" && field.type.digits;
    const { baseType } = relation.columns.find((column) => column.field === field)!;
    return field.declared ?? (digits ? `numeric(${digits.precision},${digits.scale})` : baseType);
  };
  const now = { fields: relation.columns.map(({ field }) => field), key: relation.key.map(({ field }) => field.name) };
  refuseDrift(input, driftOf(input, now, { typeName }));
  try {
    // Postgres checks rights and policies even for no rows, and does so through views.
    await client.query(`SELECT ${input.columns.map(quoteName).join(", ")} FROM ${relation.rows} LIMIT 0`);
  } catch (error) {
    if (classifyError(error) === "transient") throw error;
    const reason = errorMessage(error);
    const help = reason.includes("row-level security")
      ? "some rows would be left behind unseen; connect as the table's owner, or as a role with BYPASSRLS"
      : reason.includes("permission denied")
        ? `grant the connection's role USAGE on the schema and SELECT on ${relation.sql}`
        : undefined;
    throw refusal(`cannot read ${entity}: ${reason}`, help);
  }
}
