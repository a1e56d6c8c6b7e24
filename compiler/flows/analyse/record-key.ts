// The column that holds a document's key, and which elements are staged with a copy of it.
import { fieldsRead, remembered } from "../../core/typed/index.js";
import { columnAt, type Flow, rowAlias, type Target } from "../ir/index.js";
import { expressionsOf } from "./expressions.js";
import { workedOutIn } from "./worked-out.js";

const keyField = remembered((flow: Flow) => {
  const { staging, schema } = flow.driver;
  if (staging.shape !== "documents" || schema.key.length !== 1) return {};
  const name = columnAt(schema.key);
  const read = fieldsRead(expressionsOf(flow).map(({ value }) => value));
  return { column: read.find(({ column, source }) => source?.table === staging && column === name)?.column };
});

/** The staged column that holds the whole key of the driver's documents, if there is one. */
export function keyColumnOf(flow: Flow): string | undefined {
  return keyField(flow).column;
}

/** Whether a target's rows are elements that take nothing from their record but its key, and so need no join to it. */
export function takesOnlyKey(flow: Flow, { rows, columns, config }: Target): boolean {
  // A followed row takes its origin too.
  if (rows.origin.kind !== "staged" || config.distinct || flow.driver.followed) return false;
  const values = columns.map(({ stored }) => stored);
  const taken = fieldsRead(values).filter(({ alias }) => alias === rowAlias(0));
  return (
    taken.length > 0 && taken.every(({ column }) => column === keyColumnOf(flow)) && workedOutIn(values).length === 0
  );
}
