import { alsoFailing, test, type Typed } from "../../core/typed/index.js";
import type { Checked } from "../../core/check/index.js";
import { UTF8 } from "../../core/types/index.js";
import { error } from "../../syntax/diagnostics/index.js";
import type { Column } from "../ir/index.js";
import type { Surroundings } from "./row-scope.js";
import { workedOut } from "./worked-out.js";

/** The column with its `on_missing` applied. */
export function withOnMissing(around: Surroundings, column: Column): Checked<Column> {
  const { config, value, stored } = column;
  if (config?.kind !== "expression" || !config.references || !config.onMissing)
    return { value: column, diagnostics: [] };
  const [table, onMissing] = [config.references.value, config.onMissing.value];
  const refuse = (message: string, help: string): Checked<Column> => ({
    diagnostics: [error("F0112", config.onMissing ?? config, message, help)],
  });
  if (onMissing === "set_null" && !column.nullable) {
    return refuse(
      `\`${column.name}\` cannot be null, so a missing key cannot make it null`,
      "write `on_missing: drop_row`",
    );
  }
  const late = around.isSettledLate(table);
  if (late && onMissing === "reject") {
    const message = `\`${table}\` is complete only after this flow has loaded, when no record can be rejected any more`;
    return refuse(message, "write `on_missing: set_null` or `on_missing: drop_row`, which work in a cycle");
  }
  if (late && onMissing === "set_null" && column.takesDefault) {
    const message = `\`${table}\` is complete only after this flow has loaded, when a null can no longer take the default`;
    return refuse(message, "give the value with `coalesce` in place of `if_null`");
  }
  if (late) return { value: { ...column, reference: { table, onMissing, sought: stored } }, diagnostics: [] };

  // The key as text if it is missing, and otherwise null.
  const missing = workedOut(around, {
    kind: "missing",
    name: `missing_${column.name}`,
    meaning: column.name,
    rows: around.rows,
    detail: table,
    type: UTF8,
    inputs: [{ ...stored, unchecked: true, alsoFails: undefined }],
  });
  const reference = { table, onMissing, sought: stored, missing };
  if (onMissing === "drop_row") return { value: { ...column, reference }, diagnostics: [] };
  if (onMissing === "reject") {
    const checked = alsoFailing(value, { kind: "not_null", of: missing, reason: `no row of ${table} has this key` });
    return { value: { ...column, reference, value: checked }, diagnostics: [] };
  }
  const unlessMissing = (kept: Typed): Typed => ({
    kind: "case",
    arms: [{ when: test("is_null", missing), result: kept }],
    type: kept.type,
    secondDigits: kept.secondDigits,
    nullable: true,
  });
  const nulled = { value: unlessMissing(value), stored: unlessMissing(stored), copies: undefined, inherits: undefined };
  return { value: { ...column, ...nulled, identity: undefined, reference }, diagnostics: [] };
}
