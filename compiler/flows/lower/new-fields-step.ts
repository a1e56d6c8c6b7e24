import { ident, literal, sql, table } from "../../sql/index.js";
import { NEW_FIELD, type Rows } from "../ir/index.js";
import type { FlowStep } from "./flow-files.js";
import { reject } from "./rejections.js";
import type { Tables } from "./tables.js";

/**
 * Rejects a record if it has a field that the lock lacks, or one of the joined documents that it matched has. With
 * `rows`, it looks at what their joins matched.
 */
export function newFieldsStep({ flow, record, matched }: Tables, rows?: Rows): FlowStep {
  const hasNewField = sql`_unfit ? ${literal(NEW_FIELD)}`;
  const sentence = sql`_unfit ->> ${literal(NEW_FIELD)}`;
  const inputs = [
    ...(rows ? [] : [{ input: flow.driver, name: record.name, reason: sentence, where: [hasNewField] }]),
    ...[...matched]
      .filter(([join]) => join.rows === rows)
      .map(([{ input }, { name }]) => ({
        input,
        name,
        reason: sql`${literal(`in ${input.staging.label}, `)} || (${sentence})`,
        where: [hasNewField, sql`_record IN (SELECT _record FROM ${ident(record.name)})`],
      })),
  ];
  const statements = inputs
    .filter(({ input }) => flow.config.newFields === "reject" && input.staging.shape === "documents")
    .map(({ name, reason, where }) => reject(undefined, { reason }, { from: table(name), where }));
  return {
    file: "check",
    name: `new fields${rows ? ` joined to ${rows.name}` : ""}`,
    note: `${flow.config.path}.new_fields`,
    statements,
  };
}
