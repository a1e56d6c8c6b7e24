import type { Client } from "pg";
import type { PlanColumn, PlanFlow, PlanTarget } from "../../plan/index.js";
import {
  expressionToWrite,
  holdsExactly,
  isText,
  type MappedColumn,
  mappedColumns,
  needsCast,
  type Table,
  typeToWrite,
} from "../inspect/index.js";
import type { Refusal } from "../session/index.js";

/** Why an existing table's columns cannot take the target's rows exactly. */
export async function checkColumns(
  client: Client,
  flow: PlanFlow,
  target: PlanTarget,
  table: Table,
): Promise<Refusal[]> {
  const path = `flows[${flow.name}].to.${target.table}.columns`;
  const absent = target.columns.filter(({ name }) => !table.columns.some((column) => column.name === name));
  const unmapped = table.columns.filter(({ name }) => !target.columns.some((column) => column.name === name));
  const misfits = (await mappedColumns(client, target, table)).flatMap((mapped) => misfit(flow, target, mapped) ?? []);
  return [
    ...absent.map(({ name, postgresType }) => ({
      message: `${path}.${name}: the existing table \`${table.name}\` has no column \`${name}\``,
      help: `add the column \`${name}\` (${postgresType}) to \`${table.name}\`, or take it out of the flow`,
    })),
    ...unmapped
      .filter(({ required }) => required)
      .map(({ name }) => ({
        message: `${path}: \`${table.name}.${name}\` is NOT NULL and has no default, and the flow does not map it`,
        help: `map \`${name}\`, or give it a default`,
      })),
    ...misfits.map(({ message, help }) => ({ message: `${path}.${message}`, help })),
  ];
}

/** Why a column's `if_null: default` would find no default. `kept` has the tables that the run will not create. */
export function checkDefaults(flow: PlanFlow, kept: ReadonlyMap<string, Table>): Refusal[] {
  return flow.targets.flatMap(({ table: name, columns }) =>
    columns.flatMap((planned): Refusal | [] => {
      if (!planned.ifNull) return [];
      const table = kept.get(name);
      const existing = table?.columns.find((column) => column.name === planned.name);
      if (table ? (existing?.hasDefault ?? true) : planned.default !== undefined || planned.identity) return [];
      const lack = table ? `\`${name}.${planned.name}\` has none` : `the run would create \`${name}\` without one`;
      return {
        message: `flows[${flow.name}].to.${name}.columns.${planned.name}: \`if_null: default\` takes the existing column's DEFAULT, and ${lack}`,
        help: `${table ? "give the column a default" : "create the table first"}; or write the value in the flow, as \`coalesce(…, value)\``,
      };
    }),
  );
}

function misfit(flow: PlanFlow, target: PlanTarget, mapped: MappedColumn): Refusal | undefined {
  const { planned, existing, value, column } = mapped;
  const subject = `${planned.name}: \`${target.table}.${planned.name}\``;
  if (existing.generated) {
    return {
      message: `${subject} is a generated column`,
      help: `take \`${planned.name}\` out of the flow, and Postgres computes it`,
    };
  }
  const write = `write \`${planned.name}: {expr: ${expressionToWrite(column)}, type: ${JSON.stringify(typeToWrite(column))}, allow_lossy: true}\``;
  if (planned.type.kind === "null") return undefined;
  if (!holdsExactly(column, { ...value, modifier: planned.secondDigits ?? value.modifier })) {
    return {
      message: `${subject} is ${column.declared}, which cannot hold every ${planned.typeName} (${value.declared}) exactly`,
      help: `${write}, or change the column to ${value.declared}`,
    };
  }
  if (planned.type.kind === "json" && isText(column) && !isWholeColumns(flow, planned)) {
    return {
      message: `${subject} is ${column.declared}, and the flow gives it \`json\`, whose strings would keep their quotes`,
      help: `write \`${planned.name}: ${JSON.stringify(`string(${planned.expression})`)}\`, or change the column to ${value.declared}`,
    };
  }
  if (needsCast(mapped) && target.key.includes(planned.name)) {
    return {
      message: `${subject} is the enum ${column.declared}, and as a key it cannot be compared with ${planned.typeName}`,
      help: write,
    };
  }
  if (
    flow.mode === "upsert" &&
    target.key.includes(planned.name) &&
    column.name === "citext" &&
    value.name !== "citext"
  ) {
    return {
      message: `${subject} is ${column.declared}, so keys that differ as ${planned.typeName} would replace each other`,
      help: `write \`${planned.name}: {expr: …, type: "native(${column.declared})"}\``,
    };
  }
  if (needsCast(mapped) && !column.owned) {
    return {
      message: `${subject} is the enum ${column.declared}, and only that type's owner can load ${planned.typeName} into it`,
      help: `${write}, or connect as the type's owner`,
    };
  }
  return undefined;
}

/** Whether it reads only whole columns of Postgres tables. JSON from those was JSON in the source too. */
function isWholeColumns({ driver, joins }: PlanFlow, { reads }: PlanColumn): boolean {
  const columns = [driver, ...joins.map(({ input }) => input)].flatMap((input) =>
    input.shape === "rows" ? input.columns.map((column) => `${input.connection}.${input.entity}.${column}`) : [],
  );
  return reads.every((path) => columns.includes(path));
}
