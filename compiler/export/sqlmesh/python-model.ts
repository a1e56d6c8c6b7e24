import { templates } from "#generated/templates-targets.js";
import type { DataType } from "../../../runtime/plan/index.js";
import { modelTypeName } from "../../core/types/index.js";
import type { Audit, QueryContext } from "../../models/lower/index.js";
import { type BoundParameter, stepName } from "../../models/read/steps/index.js";
import { type Entity, tableColumns, type WiredOutput, type WiredStep } from "../../models/resolve/silver/index.js";
import { otherTablesRead } from "./sqlmesh-model.js";

/** One output of a `python_model`, with the entity that it becomes. */
export interface PythonOutput {
  readonly step: WiredStep;
  readonly output: WiredOutput;
  readonly entity: Entity;
  readonly audits: readonly Audit[];
}

// JSON's strings are Python's too.
const text = (value: string): string => JSON.stringify(value);
const list = (values: readonly string[]): string => `[${values.map(text).join(", ")}]`;

function parameterValue({ type, text: value }: BoundParameter): string {
  switch (type.kind) {
    case "int":
      return BigInt(value).toString();
    case "bool":
      return value === "true" ? "True" : "False";
    case "decimal":
      return `decimal.Decimal(${text(value)})`;
    case "date":
      return `datetime.date.fromisoformat(${text(value)})`;
    case "timestamp":
      return `pd.Timestamp(${text(value)}).to_pydatetime()`;
    default:
      return text(value);
  }
}

/** Whether `value`, which is not null, is of the type. pandas holds ints as floats where some are null. */
function valueTest(type: DataType): string {
  switch (type.kind) {
    case "utf8":
      return "isinstance(value, str)";
    case "int":
      return "is_int(value)";
    case "bool":
      return "pd.api.types.is_bool(value)";
    case "decimal":
      return `is_decimal(value, ${type.digits?.precision}, ${type.digits?.scale})`;
    case "date":
      return "isinstance(value, datetime.date) and pd.Timestamp(value) == pd.Timestamp(value).normalize()";
    case "timestamp":
      return "isinstance(value, datetime.datetime) and not value.utcoffset()";
    case "list":
      return `pd.api.types.is_list_like(value) and len(value) == ${type.vector?.dimensions} and all(isinstance(x, numbers.Real) for x in value)`;
    default:
      return "isinstance(value, (dict, list, str, int, float))";
  }
}

/** A Python model that calls the step, holds what it gives to the manifest, and keeps one output. */
export function pythonModel({ step, output, entity, audits }: PythonOutput, context: QueryContext): string {
  const { dialect } = context;
  const own = { layer: "silver", name: entity.name } as const;
  const [module, entrypoint] = (step.manifest.entrypoint ?? "").split(":");
  const parents = [
    ...step.inputs.map(({ relation }) => relation),
    ...otherTablesRead(
      audits.map(({ violations }) => violations),
      own,
    ),
  ].map((parent) => context.ref(parent));
  const produces = output.produces.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return templates["sqlmesh/python-model"]({
    name: text(context.ref(own)),
    dialect: text(dialect.name),
    grain: list([`(${output.key.map((name) => dialect.ident(name)).join(", ")})`]),
    dependsOn: list([...new Set(parents)]),
    audits: list(audits.map(({ name }) => name)),
    columns: tableColumns(entity).map(({ name, type }) => ({ name: text(name), type: text(dialect.typeName(type)) })),
    module,
    function: entrypoint,
    step: stepName(step.manifest),
    arguments: [
      ...step.inputs.map(({ name, relation }) => ({ name: text(name), value: `read(${text(context.ref(relation))})` })),
      ...step.parameters.map((parameter) => ({ name: text(parameter.name), value: parameterValue(parameter) })),
    ],
    outputs: list(step.outputs.map(({ name }) => name).sort()),
    output: text(output.name),
    produces: produces.map(({ name, type, required }) => ({
      name: text(name),
      type: text(modelTypeName(type)),
      required: required ? "True" : "False",
      test: valueTest(type),
    })),
    key: list(output.key),
    variants: produces.filter(({ type }) => type.kind === "json").map(({ name }) => text(name)),
  });
}
