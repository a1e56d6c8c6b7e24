import { isVector, modelTypeName } from "../../core/types/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { refuse } from "../core/index.js";
import { stepName } from "../read/steps/index.js";
import type { ModelProject } from "./model-project.js";

/** No SQL table can have a vector column. */
export function vectorColumns({ relations }: ModelProject): Diagnostic[] {
  return relations.flatMap((relation) =>
    relation.columns
      .filter(({ type }) => isVector(type))
      .map(({ name, type }) => {
        const message = `\`${relation.name.name}.${name}\`: no physical type for ${modelTypeName(type)}`;
        return refuse(
          "UnsupportedByTarget",
          relation,
          message,
          "only a python_model can write a vector, and no SQL table can copy it",
        );
      }),
  );
}

/** For a target, named in the message, that cannot run Python. */
export function pythonSteps({ silver }: ModelProject, target: string): Diagnostic[] {
  return silver.steps
    .filter(({ manifest }) => manifest.kind === "python_model")
    .map((step) => {
      const message = `\`${stepName(step.manifest)}\` is a python_model, which ${target} cannot run`;
      return refuse("UnsupportedByTarget", step, message, "compile with `--target sqlmesh`");
    });
}
