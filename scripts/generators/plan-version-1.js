// The shape of a `plan.json` of version 1, which has no hash of its own to vouch for it. That version is released, so
// this never changes. It is compiled ahead so that a run does not wait for ajv.
import Ajv from "ajv";
import standalone from "ajv/dist/standalone/index.js";

const string = { type: "string" };
const positive = { type: "number", exclusiveMinimum: 0 };
const count = { type: "integer", minimum: 0 };
const list = (items) => ({ type: "array", items });
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const object = (required, optional = {}) => ({
  type: "object",
  required: Object.keys(required),
  properties: { ...required, ...optional },
});
const [strings, step, steps, input] = [ref("strings"), ref("step"), list(ref("step")), ref("input")];
const onError = { enum: ["fail", "dead_letter"] };
const predicates = list(object({ name: string, expression: string }));
const conditions = list({ enum: ["appending", "keys_may_repeat", "limited_text", "strict_lookup"] });

const $defs = {
  strings: list(string),
  step: object({ file: string, name: string }, { when: conditions }),
  staging: object({
    table: string,
    columns: list(object({ name: string, path: { type: "array" }, read: string, type: object({ kind: string }) })),
    arrays: list(object({ name: string, path: { type: "array" }, staging: ref("staging") })),
  }),
  input: {
    ...object({ connection: string, entity: string, key: strings, shape: { enum: ["documents", "rows"] } }),
    oneOf: [
      object({ shape: { const: "documents" }, staging: ref("staging") }),
      object({
        shape: { const: "rows" },
        table: string,
        columns: strings,
        extract: step,
        relation: object({ name: string }),
      }),
    ],
  },
  target: object(
    {
      table: string,
      where: predicates,
      columns: list(object({ name: string, type: object({ kind: string }), postgresType: string, expression: string })),
      key: strings,
      create: step,
      indexes: list(object({ name: string, columns: strings, create: step })),
      foreignKeys: list(object({ name: string, columns: strings, references: object({ table: string }), add: step })),
      count: step,
    },
    { lateKey: object({ step, earlyWhen: conditions }) },
  ),
  flow: object(
    {
      name: string,
      sink: string,
      mode: { enum: ["insert", "upsert"] },
      after: list(object({ flow: string, reason: { enum: ["declared", "reads"] } })),
      runtime: object({}, { onError, maxErrors: count, partitionRows: positive }),
      driver: input,
      joins: list(object({ alias: string, strategy: { enum: ["stage", "co_partition"] }, input, index: step })),
      where: predicates,
      targets: list(ref("target")),
      enums: list(object({ name: string, labels: strings, create: step })),
      begin: steps,
      functions: steps,
      stage: steps,
      load: steps,
      report: object({ rejected: step, filtered: step, written: step }),
      clear: step,
      gather: steps,
      conflicts: list(object({ target: string, step })),
      expect: list(object({ name: string, expression: string, step })),
      end: steps,
    },
    { directCopy: object({ extract: step, into: step }) },
  ),
};

const tuning = object(
  { workers: { anyOf: [positive, { const: "auto" }] }, memoryBudgetBytes: positive, partitionRows: positive },
  { sourceMaxConnections: positive, sourceRowsPerSec: positive },
);

const expectedColumns = list(object({ name: string }));
const modelTable = object({
  schema: string,
  name: string,
  role: string,
  materialization: { enum: ["full", "incremental_by_key", "incremental_by_partition", "history"] },
  columns: list(object({ name: string, type: string })),
  key: strings,
  reads: strings,
  create: step,
  actions: list(
    object({ kind: { enum: ["prepare", "write", "audit"] }, step }, { contract: object({ columns: expectedColumns }) }),
  ),
});
const models = object(
  {
    sources: list(object({ relation: object({ name: string }), columns: expectedColumns })),
    functions: steps,
    tables: list(modelTable),
    quarantines: list(object({ entity: string, rejects: string, schema: string, replay: steps, prune: step })),
    metrics: list(object({ name: string, missing: strings })),
  },
  { connection: string },
);

const plan = object(
  {
    name: string,
    config_hash: string,
    connections: list(object({ name: string, type: string, options: { type: "object" } })),
    runtime: object({ state: object({ backend: string }), onError, tuning }, { maxErrors: count }),
    flows: list(ref("flow")),
    files: { type: "object", additionalProperties: string },
  },
  { models },
);

export function generate() {
  const ajv = new Ajv({ code: { source: true } });
  // CommonJS, which can be loaded late and yet synchronously.
  return { "plan-version-1.cjs": standalone(ajv, ajv.compile({ ...plan, $defs })) };
}
