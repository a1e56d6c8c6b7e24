import type { DataType } from "../../../../runtime/plan/index.js";
import { canConvert, isAssignable, isNumber, modelKindName, modelTypeName, UTF8 } from "../../../core/types/index.js";
import { nearest } from "../../../syntax/diagnostics/index.js";
import { type ChainMapping, located, type Scalar, type TransformStep } from "../../read/index.js";
import { type ArgumentKind, stepInput, type Transform, TRANSFORMS } from "../transforms/index.js";
import { bindStep } from "./bind-step.js";
import type { Field } from "./entity.js";
import { type BronzeTable, type ChainStep, type ChainValue, pathType } from "./feed.js";
import type { Resolver } from "./resolver.js";

const ARGUMENTS: Readonly<Record<ArgumentKind, { readonly phrase: string; fits(argument: Scalar): boolean }>> = {
  str: { phrase: "a string", fits: ({ kind }) => kind === "string" },
  int: { phrase: "an int", fits: ({ kind }) => kind === "int" },
  num: {
    phrase: "an int or a quoted decimal",
    fits: ({ kind, text }) => kind !== "bool" && /^[+-]?\d+(\.\d+)?$/.test(text),
  },
  lit: { phrase: "a string or an int", fits: () => true },
};

/** Types a chain, from the text of its path to its field. */
export function resolveChain(
  mapped: ChainMapping,
  field: Field,
  table: BronzeTable | undefined,
  resolver: Resolver,
): ChainValue | undefined {
  const steps: ChainStep[] = [];
  const read = pathType(table, mapped.from);
  const start = takesTyped(mapped.transform[0]?.name, read) ? read : UTF8;
  for (const written of mapped.transform) {
    const input = steps.at(-1)?.result ?? start;
    const step =
      written.name === "step" ? macroStep(written, input, resolver) : transformStep(written, input, resolver);
    if (!step) return undefined;
    steps.push(step);
  }
  const [result, wanted] = [steps.at(-1)?.result, modelTypeName(field.type)];
  if (result && !isAssignable(result, field.type)) {
    const message = `the chain gives ${modelTypeName(result)}, and \`${field.name}\` is ${wanted}`;
    return resolver.refuse("TypeCheckError", mapped.transform.at(-1) ?? mapped, message, howToReach(field.type));
  }
  if (!result && !canConvert(read, field.type)) {
    const message = `\`${mapped.from.text}\` is ${modelTypeName(read)}, which cannot be cast to ${wanted}`;
    return resolver.refuse("TypeCheckError", mapped.from, message, howToReach(field.type));
  }
  refuseInstantAsWallClock(mapped, table, resolver);
  const held = mapped.currencyIn?.value;
  return {
    kind: "chain",
    path: mapped.from,
    start,
    steps,
    currencyField: held && "column" in held ? held.column : undefined,
  };
}

/** A chain starts from its path's text, unless its first step would only read that text back. */
function takesTyped(first: string | undefined, read: DataType): boolean {
  if (first === "to_decimal" || first === "exact_decimal") return isNumber(read);
  return (first === "to_int" && read.kind === "int") || (first === "json_path" && read.kind === "json");
}

function refuseInstantAsWallClock(mapped: ChainMapping, table: BronzeTable | undefined, resolver: Resolver): void {
  const [type, [first]] = [table?.columns.get(mapped.from.column), mapped.transform];
  if (type?.kind !== "timestamp" || type.zone === undefined) return;
  if (!first?.name.startsWith("parse_") || first.args[0]?.text !== "ISO8601") return;
  const message = `\`${mapped.from.text}\` is an instant, whose text has an offset, so \`ISO8601\` would fail on every row`;
  resolver.refuse("TypeCheckError", first, message, "remove the step: the column needs no parsing");
}

function howToReach(type: DataType): string | undefined {
  switch (type.kind) {
    case "decimal":
      return `end the chain with \`{to_decimal: [${type.digits?.precision}, ${type.digits?.scale}]}\`, or widen the field`;
    case "date":
    case "timestamp":
      return `read it with \`{${type.kind === "date" ? "parse_date" : "parse_ts"}: <format>}\``;
    case "list":
      return "a vector can come only from a step's output";
    default:
      return `end the chain with \`to_${modelTypeName(type)}\`, or change the field's type`;
  }
}

function transformStep(step: TransformStep, input: DataType, resolver: Resolver): ChainStep | undefined {
  const transform = TRANSFORMS.get(step.name);
  if (!transform) {
    const near = nearest(step.name, TRANSFORMS.keys());
    const help = near ? `did you mean \`${near}\`?` : `the transforms are ${[...TRANSFORMS.keys()].join(", ")}`;
    return resolver.refuse("UnknownTransformError", step, `there is no transform \`${step.name}\``, help);
  }
  if (!takesArguments(transform, step.args)) {
    const kinds =
      transform.args === "pairs"
        ? ["pairs of strings, each a value and what it becomes"]
        : transform.args.map((kind) => ARGUMENTS[kind].phrase);
    const help = step.args.some(({ kind }) => kind !== "string")
      ? "quote an argument that is meant as text"
      : undefined;
    return resolver.refuse(
      "TypeCheckError",
      step,
      `\`${step.name}\` takes ${kinds.join(", then ") || "no arguments"}`,
      help,
    );
  }
  if (!transform.takes.includes(input.kind)) {
    const message = `\`${step.name}\` takes ${transform.takes.map(modelKindName).join(" or ")}, and the value here is ${modelTypeName(input)}`;
    return resolver.refuse(
      "TypeCheckError",
      step,
      message,
      "a chain starts as a string: convert the value before this step",
    );
  }
  const args = step.args.map(({ text }) => text);
  const value = transform.means(stepInput("value", input), args);
  if (typeof value === "string") return resolver.refuse("TypeCheckError", step, `\`${step.name}\`: ${value}`);
  return { name: step.name, args, result: value.type, formula: { value } };
}

function takesArguments({ args: kinds }: Transform, args: readonly Scalar[]): boolean {
  if (kinds === "pairs")
    return args.length > 0 && args.length % 2 === 0 && args.every((arg) => ARGUMENTS.str.fits(arg));
  return args.length === kinds.length && args.every((argument, at) => ARGUMENTS[kinds[at] ?? "lit"].fits(argument));
}

function macroStep(step: TransformStep, input: DataType, resolver: Resolver): ChainStep | undefined {
  const [name, ...extra] = step.args;
  if (!name || extra.length > 0) return resolver.refuse("TypeCheckError", step, "`step` takes one `ref@version`");
  const body = bindStep({ step: located(name, name.text), as: "macro", parameters: new Map() }, resolver);
  const [accepted, ...others] = body?.manifest.accepts ?? [];
  const result = body?.manifest.outputs[0]?.produces[0]?.type;
  if (!body || !result) return undefined;
  if (!accepted || others.length > 0) {
    const help = "map the field with `step:` and `from:` instead";
    return resolver.refuse("StepError", name, `only a macro that accepts one value can be a step of a chain`, help);
  }
  if (!isAssignable(input, accepted.type)) {
    const message = `\`${name.text}\` accepts ${modelTypeName(accepted.type)}, and the value here is ${modelTypeName(input)}`;
    return resolver.refuse("TypeCheckError", name, message);
  }
  return { name: "step", args: [name.text], result, formula: { macro: body, accepts: accepted } };
}
