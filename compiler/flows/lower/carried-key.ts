// Elements that take only the key from their record are staged with a copy of it. A join would add a third to their insert.
import { replaced, type Typed } from "../../core/typed/index.js";
import { code, column, columnsIn } from "../../sql/index.js";
import { keyColumnOf, takesOnlyKey } from "../analyse/index.js";
import { CARRIED_KEY, type Flow, rowAlias, type Target } from "../ir/index.js";
import { isRecordKey } from "./clean-chunks.js";
import type { FlowStep } from "./flow-files.js";
import { relationOf } from "./row-table.js";
import type { Tables } from "./tables.js";

/** Gives a value of the target as it is inserted: with the record's key read from the row itself, if that has it. */
export function withCarriedKey(flow: Flow, target: Target): (value: Typed) => Typed {
  if (!takesOnlyKey(flow, target)) return (value) => value;
  const carried = { alias: rowAlias(target.rows.path.length), column: CARRIED_KEY };
  return (value) =>
    replaced(value, (part) =>
      part.kind === "field" && isRecordKey(flow, part) ? { ...part, field: { ...part.field, ...carried } } : undefined,
    );
}

export function longKeySteps(tables: Tables, target: Target): readonly FlowStep[] {
  const key = keyColumnOf(tables.flow);
  if (key === undefined || !takesOnlyKey(tables.flow, target)) return [];
  const { name, depth } = tables.of(target.rows);
  const [item, record] = [rowAlias(depth), rowAlias(0)];
  const value = column(record, key);
  return [
    {
      file: "conditional",
      name: `long keys for ${target.config.table}`,
      note: "A record's key is staged with each of its elements only if it is short.",
      unlessClean: true,
      statements: [
        {
          kind: "update",
          table: name,
          alias: item,
          set: [{ name: CARRIED_KEY, value }],
          from: relationOf(tables.record, record, columnsIn([value])),
          where: [
            code`${column(item, CARRIED_KEY)} IS NULL`,
            code`${column(record, "_record")} = ${column(item, "_record")}`,
          ],
        },
      ],
    },
  ];
}
