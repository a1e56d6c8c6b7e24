import type { ColumnConfig, TargetConfig } from "../../config/index.js";
import { type Failure, fieldRead } from "../../core/typed/index.js";
import { formatType, JSON_TYPE } from "../../core/types/index.js";
import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { fieldNamed, fieldsOf, rowAlias, type Rows, type Target } from "../ir/index.js";
import type { Context, Resolved } from "./context.js";
import { pathAt } from "./read-field.js";
import { adviceOnNewField, unknownField } from "./unknown-field.js";

interface Expanded extends Pick<Target, "star" | "checks"> {
  readonly columns: readonly ColumnConfig[];
}

/** A target's columns with `"*"` written out, and the checks that no field is left behind. */
export function expandStar({ driver }: Context, config: TargetConfig, rows: Rows): Resolved<Expanded> {
  const diagnostics: Diagnostic[] = [];
  const { star } = config;
  if (!star) return { value: { columns: config.columns, checks: [] }, diagnostics };
  const { staging } = rows;
  const unseen = staging.type.kind === "null";
  if (staging.type.kind !== "struct" && !unseen) {
    const message = `\`${staging.label}\` is ${formatType(staging.type)}, so it has no fixed fields to copy`;
    diagnostics.push(error("F0111", star, message, "name the columns; `$item` is the whole element"));
  }
  for (const name of unseen ? [] : star.except) {
    if (!fieldNamed(staging.type, name.value))
      diagnostics.push(unknownField(staging.label, staging.type, name.value, name, adviceOnNewField(staging)));
  }

  // Where no document was seen, the key is all that is known to be there.
  const fields = unseen && rows.path.length === 0 ? driver.schema.key : fieldsOf(staging.type).map(({ name }) => name);
  const except = star.except.map((name) => name.value);
  const named = new Map(config.columns.map((column) => [column.name, column]));
  const copy = (name: string): ColumnConfig => {
    const place = { span: star.span, path: `${config.path}.columns.${name}` };
    return {
      ...place,
      kind: "expression",
      name,
      expr: pathAt(place, [name]),
      allowLossy: false,
      exact: false,
      identity: false,
    };
  };
  const copied = fields.filter((name) => !except.includes(name)).map((name) => named.get(name) ?? copy(name));
  const columns = [...new Set([...copied, ...config.columns])];
  const known = [...new Set([...fields, ...except])];
  return { value: { columns, star: { known, except }, checks: otherFields(rows, known) }, diagnostics };
}

/** What rejects a row that has more than its known fields. A Postgres source is checked for new columns before the load. */
function otherFields({ staging, path }: Rows, known: readonly string[]): readonly Failure[] {
  const alias = rowAlias(path.length);
  const reason = '`"*"` would lose part of it';
  switch (staging.shape) {
    case "rows":
      return [];
    case "documents":
      return [{ kind: "unfit", alias, column: "*", reason }];
    case "elements": {
      const item = fieldRead({ alias, column: "_item" }, JSON_TYPE, true);
      return [
        { kind: "not_object", of: item, reason },
        { kind: "other_fields", of: item, known, reason },
      ];
    }
  }
}
