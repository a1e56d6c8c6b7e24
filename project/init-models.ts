import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { leftBehindLine } from "../compiler/init/index.js";
import {
  draftModels,
  type ModelsDraft,
  targetsOn,
  withModelsConnection,
  writeModels,
} from "../compiler/init/models/index.js";
import { EXIT, FerryError } from "../runtime/common/index.js";
import type { Plan } from "../runtime/plan/index.js";
import type { Environment } from "../runtime/sources/index.js";
import { buildProject, openProject, refuseOversized, surveyTargets, wellKnownPath } from "./disk/index.js";

export interface DraftedModels extends ModelsDraft {
  /** Those that were created. */
  readonly files: readonly string[];
  /** The manifest, if a line that names the models' connection was added to it. */
  readonly extended?: string;
}

/** Writes an entity and a mapping for each target of a project's flows. It replaces no file, and no line of one. */
export async function initModels(dir: string, env?: Environment): Promise<DraftedModels> {
  const modelsDir = join(dir, "models");
  if (existsSync(modelsDir) && readdirSync(modelsDir).some((name) => !name.startsWith("."))) {
    throw refused(
      "F0402",
      `${modelsDir} already has files, and \`init\` overwrites nothing`,
      "move them away, and merge them with the draft",
    );
  }
  const project = await buildProject(openProject(dir, { env }), { discover: true, saveLock: true });
  const { plan, config } = project;
  const connection = config.models.connection?.value ?? onlySink(plan);
  const landed = await surveyTargets(project, connection, targetsOn(plan, connection));
  const draft = draftModels(plan, config.scripts, connection, landed);
  if (draft.entities.length === 0) {
    const message = [`no target on \`${connection}\` can be an entity`, ...draft.leftBehind.map(leftBehindLine)].join(
      "\n  ",
    );
    throw refused("F0403", message, "`--models` drafts from the targets of the project's flows");
  }

  const files = writeModels(draft);
  for (const [file, text] of files) refuseOversized(file, text);
  const manifest = wellKnownPath(dir, "ferry.yaml");
  const before = readFileSync(manifest, "utf8");
  const after = config.models.connection ? before : withModelsConnection(before, connection);
  if (after === undefined) {
    throw refused(
      "F0402",
      "`ferry.yaml` does not say where models are built",
      `give it \`connection: ${connection}\` under \`models\``,
    );
  }
  for (const [file, text] of files) {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), text, { flag: "wx" });
  }
  if (after !== before) appendFileSync(manifest, after.slice(before.length));
  return {
    ...draft,
    files: [...files.keys()].map((file) => join(dir, file)),
    extended: after === before ? undefined : manifest,
  };
}

function onlySink({ flows }: Plan): string {
  const [sink, ...others] = new Set(flows.map((flow) => flow.sink));
  if (sink === undefined)
    throw refused("F0403", "the project has no flows", "`--models` drafts from their targets: run `ferryc init` first");
  if (others.length === 0) return sink;
  const message = `the flows write to ${[sink, ...others].join(" and ")}, and models are built on one connection`;
  throw refused("F0403", message, `name it in \`ferry.yaml\`, as in \`models: {connection: ${sink}}\``);
}

function refused(code: string, message: string, help: string): FerryError {
  return new FerryError({ code, exit: EXIT.refused, message, help });
}
