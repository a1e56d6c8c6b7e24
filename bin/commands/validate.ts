import { compileConfig, entitiesToLock } from "../../compiler/index.js";
import { compileModels } from "../../compiler/models/index.js";
import { count } from "../../compiler/syntax/diagnostics/index.js";
import { openProject, readModelInputs } from "../../project/disk/index.js";
import { EXIT } from "../../runtime/common/index.js";
import type { Command } from "../command.js";

export const command: Command = {
  examples: {
    "ferryc validate": "check ferry/, and its field names and types too if the lock is complete",
    "ferryc validate --format json": "print each diagnostic as a line of JSON, for an editor or CI",
  },
  async run(cli) {
    const { config, lock, sources, warnings } = openProject(cli.configDir, { requireVariables: true });
    const unlocked = [...entitiesToLock(config).keys()].filter((name) => !lock.has(name));
    const inputs = readModelInputs(cli.configDir, cli.modelInputs);
    const { documents } = config.models;
    // Until their sources are locked, the models take them on trust.
    const { diagnostics: checked = [] } =
      unlocked.length === 0
        ? compileConfig(config, lock, { ...inputs, planModels: false })
        : ((documents && compileModels(documents, config, new Map(), inputs)) ?? {});
    cli.check([...warnings, ...checked.filter(({ severity }) => severity === "error")], sources);

    const [connections, flows, models] = [config.connections.length, config.flows.length, config.models.files.size];
    const counts = [
      count(connections, "connection"),
      count(flows, "flow"),
      ...(models > 0 ? [count(models, "model document")] : []),
      ...(warnings.length > 0 ? [count(warnings.length, "warning")] : []),
    ];
    const facts = { name: config.name, config_hash: config.hash, connections, flows, models, unlocked };
    cli.result(`\`${config.name}\` is valid: ${counts.join(", ")}`, {
      valid: true,
      ...facts,
      warnings: warnings.length,
    });
    if (unlocked.length > 0)
      cli.note("field names and types are checked once `ferryc discover` has locked the sources");
    return EXIT.done;
  },
};
