import type { Ajv2019, ErrorObject, ValidateFunction } from "ajv/dist/2019.js";
import { newAjv, precompiled } from "#generated/validators.cjs";
import type { Diagnostic } from "../diagnostics/index.js";
import { AJV_OPTIONS } from "./ajv-options.js";
import { rewordSchemaError } from "./reword-schema-error.js";
import { plainValue, type YamlNode } from "./yaml-node.js";

/**
 * A JSON Schema, which refers only to its own `$defs`. Three annotations shape its diagnostics: `title` is the phrase
 * after "expected", `x-ferry-help` is the help line, and `x-ferry-secret` keeps a value out of the message.
 */
export type Schema = Readonly<Record<string, unknown>>;

/** The build's own validator of a schema, if it made one. It says only whether a value fits. */
const quickChecks = new WeakMap<Schema, ReturnType<typeof precompiled>>();
const validators = new WeakMap<Schema, ValidateFunction>();
let ajv: Ajv2019 | undefined;

/** All that is wrong with a node, in the user's terms. A schema is compiled when it is first needed. */
export function checkSchema(node: YamlNode, schema: Schema, code: string = "F0105"): readonly Diagnostic[] {
  const value = plainValue(node);
  if (!quickChecks.has(schema)) quickChecks.set(schema, precompiled(schema));
  if (quickChecks.get(schema)?.(value)) return [];
  const errors = narrowUnions(validate(schema, schema, value, ""), schema);
  const diagnostics = errors.flatMap((cause) => rewordSchemaError(node, cause, code) ?? []);
  // A value that breaks two keywords is one mistake.
  const distinct = new Map(diagnostics.map((found) => [`${found.path} ${found.message}`, found]));
  return [...distinct.values()].sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0));
}

function validate(schema: Schema, root: Schema, value: unknown, at: string): ErrorObject[] {
  // Optimising the code would take longer than it saves.
  ajv ??= newAjv({ ...AJV_OPTIONS, allErrors: true, verbose: true, code: { optimize: false } });
  const validator = validators.get(schema) ?? ajv.compile({ $defs: root.$defs ?? {}, ...schema });
  validators.set(schema, validator);
  if (validator(value)) return [];
  return (validator.errors ?? []).map((cause) => ({ ...cause, instancePath: at + cause.instancePath }));
}

/** Ajv lists the errors of every branch of a union and then the union's own. Keeps those of the branch meant. */
function narrowUnions(errors: readonly ErrorObject[], root: Schema): ErrorObject[] {
  const pending = [...errors];
  const kept: ErrorObject[][] = [];
  for (let cause = pending.pop(); cause; cause = pending.pop()) {
    if (cause.keyword !== "anyOf" && cause.keyword !== "oneOf") {
      kept.push([cause]);
      continue;
    }
    const { data, instancePath, params, propertyName } = cause;
    const tried = (cause.schema as Schema[]).slice(0, params.passingSchemas ? params.passingSchemas[1] : undefined);
    const branches = tried.map((branch) => validate(branch, root, data, instancePath));
    pending.length -= Math.min(pending.length, branches.flat().length);
    const [meant] = branches
      .map((branch) => narrowUnions(branch, root))
      .filter((branch) => !branch.some((inner) => inner.instancePath === instancePath && isOtherShape(inner)))
      .sort((a, b) => distance(a, instancePath) - distance(b, instancePath));
    kept.push(meant?.length && !params.passingSchemas && propertyName === undefined ? meant : [cause]);
  }
  return kept.reverse().flat();
}

function isOtherShape({ keyword, data, schema }: ErrorObject): boolean {
  if (keyword === "enum") return typeof data !== typeof (schema as unknown[])[0];
  return ["type", "const", "anyOf", "oneOf"].includes(keyword);
}

/** How unlike a branch the value is: a wrong tag counts most, then its own keys, and mistakes further in least. */
function distance(errors: readonly ErrorObject[], at: string): number {
  const weights = errors.map(({ keyword, instancePath }) => {
    if (keyword === "const" && instancePath.lastIndexOf("/") === at.length) return 1e6;
    return instancePath === at ? 1e3 : 1;
  });
  return weights.reduce((sum, weight) => sum + weight, 0);
}
