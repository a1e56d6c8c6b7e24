import { dependencyOrder, routeOf } from "../../../core/graph/index.js";
import { isScalar, sameType } from "../../../core/types/index.js";
import { bodyProblem } from "./step-body.js";
import type { StepManifest, StepOutput } from "./step.js";

/** What makes a manifest unusable by any project. */
export function manifestProblems(manifest: StepManifest): string[] {
  const { outputs, parameters } = manifest;
  const taken = [...manifest.inputs, ...manifest.accepts].map(({ name }) => name);
  if (manifest.determinism === "seeded") taken.push("seed");
  const { cycles } = dependencyOrder(outputs, (output) =>
    outputs.filter(({ name }) => output.references.some((reference) => reference.output === name)),
  );
  return [
    ...tierProblems(manifest),
    ...parameters
      .filter(({ name }) => taken.includes(name))
      .map(({ name }) => `the parameter \`${name}\` has a name that is taken`),
    ...parameters.filter(({ type }) => !isScalar(type)).map(({ name }) => `the parameter \`${name}\` must be a scalar`),
    ...outputs.flatMap((output) => outputProblems(output, outputs)),
    ...cycles.map((cycle) => `its outputs refer to each other in a cycle: ${routeOf(cycle, ({ name }) => name)}`),
  ];
}

function tierProblems({ kind, body, entrypoint, outputs, inputs, accepts, determinism }: StepManifest): string[] {
  const [isMacro, isPython] = [kind === "sql_macro", kind === "python_model"];
  return [
    isPython && entrypoint === undefined && "a python_model needs an `entrypoint`",
    !isPython && entrypoint !== undefined && "only a python_model has an `entrypoint`",
    isPython && body !== undefined && "a python_model has no SQL file",
    !isPython &&
      (body === undefined ? "its SQL is missing: put it in a .sql file named as the manifest is" : bodyProblem(body)),
    !isPython && outputs.length > 1 && `a ${kind} has one output`,
    isMacro && outputs.some(({ produces }) => produces.length > 1) && "a sql_macro produces one column",
    isMacro && inputs.length > 0 && "a sql_macro has `accepts`, and no `inputs`",
    isMacro && determinism === "seeded" && "a sql_macro must be pure",
    !isMacro && accepts.length > 0 && "only a sql_macro has `accepts`",
  ].filter((problem) => typeof problem === "string");
}

function outputProblems(output: StepOutput, siblings: readonly StepOutput[]): string[] {
  const typeIn = ({ produces }: StepOutput, column: string | undefined) =>
    produces.find(({ name }) => name === column)?.type;
  const named = [...output.key, ...output.references.map(({ column }) => column)];
  const unknown = named.filter((column) => !typeIn(output, column));
  if (unknown.length > 0) return unknown.map((column) => `\`${output.name}\` does not produce \`${column}\``);
  return output.references.flatMap(({ column, output: name }) => {
    const target = siblings.find((sibling) => sibling.name === name);
    if (!target) return [`\`${output.name}.${column}\` refers to \`${name}\`, which is not an output`];
    const [own, other] = [typeIn(output, column), typeIn(target, target.key[0])];
    const fits = target.key.length === 1 && own && other && sameType(own, other);
    return fits
      ? []
      : [`\`${output.name}.${column}\` refers to \`${name}\`, whose key must be one column of the same type`];
  });
}
