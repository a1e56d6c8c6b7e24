import { type DatabaseSurvey, type DumpedTable, innermost, type LeftBehind } from "../../runtime/plan/index.js";
import { writePath } from "../syntax/grammar/index.js";
import { type ColumnDraft, type Draft, type FlowDraft, isWritable, SINK_SCHEMA, UNWRITABLE } from "./draft.js";
import { sortDump } from "./sort-dump.js";

/** The source's own definitions as scripts, and a flow that fills each table that they create. */
export function draftDatabase({ schemas, tables, dump, largeObjects, leftBehind }: DatabaseSurvey): Draft {
  const skipped: LeftBehind[] = [];
  const copied = tables.filter((table) => {
    const reason = faultOf(table);
    if (reason) skipped.push({ kind: "rows of", name: `${table.relation.schema}.${table.relation.name}`, reason });
    return !reason;
  });
  const { files, remarks } = sortDump(dump);
  return {
    flows: copied.map(flowOf),
    leftBehind: [...skipped, ...leftBehind],
    whole: {
      files,
      remarks,
      schemas: schemas.filter(isWritable),
      largeObjects,
      reload: copied.filter(({ canBeFollowed }) => !canBeFollowed).map(({ entity }) => entity),
    },
  };
}

function faultOf({ relation, schema, ownTypes }: DumpedTable): string | undefined {
  const names = [
    ...Object.values(relation),
    ...schema.fields.map(({ name }) => name),
    ...ownTypes.map(({ type }) => type),
  ];
  return names.every(isWritable) ? undefined : UNWRITABLE;
}

function flowOf(table: DumpedTable): FlowDraft {
  const { relation, entity, schema, generated } = table;
  const columns = convertedColumns(table);
  const isCopied = (name: string): boolean => !generated.includes(name) && !columns.some((each) => each.name === name);
  const target = {
    table: relation.name,
    schema: relation.schema === SINK_SCHEMA && !relation.name.includes(".") ? undefined : relation.schema,
    notes: [],
    // A script builds the table's key. Here it only lets `verify` and `follow` find a row by it.
    key: schema.key.every(isCopied) ? schema.key : [],
    star: true,
    except: generated,
    columns,
  };
  return { entity, schema, only: schema.includes !== undefined, targets: [target] };
}

/** What is read as text goes back into its own type. A flow would look for an enum only in the sink's schema. */
function convertedColumns({ schema, generated, ownTypes }: DumpedTable): ColumnDraft[] {
  return ownTypes.flatMap(({ column, schema: home, type }) => {
    const field = schema.fields.find(({ name }) => name === column);
    if (!field || generated.includes(column)) return [];
    if (innermost(field.type).kind === "enum" && home === SINK_SCHEMA) return [];
    const more = { type: field.type.kind === "list" ? `list(native(${type}))` : `native(${type})` };
    return { name: column, expr: writePath([column]), more };
  });
}
