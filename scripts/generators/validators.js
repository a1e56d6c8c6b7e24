// Compiles the schemas that every config is checked against, so that a config without a mistake does not wait for ajv.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Ajv2019 } from "ajv/dist/2019.js";
import standalone from "ajv/dist/standalone/index.js";
import { build } from "rolldown";

export async function generate(root) {
  const { AJV_OPTIONS, LOCK_SCHEMA, connectors, connectionSchema, ...config } = await exportsOf(root, [
    "./compiler/syntax/yaml/ajv-options.ts",
    "./compiler/config/schemas/index.ts",
    "./compiler/lock/lock-schema.ts",
    "./runtime/sources/registry.ts",
  ]);
  const { FERRY_SCHEMA, RUNTIME_SCHEMA, FLOWS_SCHEMA, CONNECTION_LIST_SCHEMA } = config;
  const ofFiles = [FERRY_SCHEMA, RUNTIME_SCHEMA, FLOWS_SCHEMA, CONNECTION_LIST_SCHEMA, LOCK_SCHEMA];
  const entries = [...ofFiles, ...connectors().map(connectionSchema)].map((schema) => {
    const ajv = new Ajv2019({ ...AJV_OPTIONS, messages: false, code: { source: true } });
    const code = standalone(ajv, ajv.compile(schema));
    return `[${JSON.stringify(JSON.stringify(schema))}, () => { const module = {}; ${code}; return module.exports; }],`;
  });
  return {
    // CommonJS, in which a bundled module can be loaded late and yet synchronously.
    "validators.cjs": `const validators = new Map([\n${entries.join("\n")}\n]);
exports.precompiled = (schema) => validators.get(JSON.stringify(schema))?.();
exports.newAjv = (options) => new (require("ajv/dist/2019.js").Ajv2019)(options);
`,
    "validators.d.cts": `import type { Ajv2019, Options } from "ajv/dist/2019.js";
export declare function precompiled(schema: object): ((value: unknown) => boolean) | undefined;
export declare function newAjv(options: Options): Ajv2019;
`,
  };
}

/** What these TypeScript files export. Node 20 cannot import them as they are. */
async function exportsOf(root, input) {
  const dir = join(root, "generated/temporary");
  const { output } = await build({
    cwd: root,
    input,
    platform: "node",
    external: /^(node:|[\w@#][^:]*$)/,
    output: { dir },
  });
  const entries = output.filter(({ isEntry }) => isEntry);
  const modules = await Promise.all(entries.map(({ fileName }) => import(pathToFileURL(join(dir, fileName)).href)));
  rmSync(dir, { recursive: true });
  return Object.assign({}, ...modules);
}
