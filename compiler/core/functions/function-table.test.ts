import { PGlite } from "@electric-sql/pglite";
import { describe, expect, onTestFinished, test } from "vitest";
import { helpers } from "#generated/expression-helpers.js";
import { compile, createEvaluator } from "../../../test/support/expressions.js";
import { modelSql, runModelExamples } from "../../../test/support/model-examples.js";
import { createDatabase, postgresUrl } from "../../../test/support/postgres.js";
import { postgres } from "../dialects/index.js";
import { helperFunctions } from "../fragments/index.js";
import { REJECTED } from "./function-spec.js";
import { FUNCTION_GROUPS, isInModels, signature } from "./function-table.js";

const ADDRESS = '{"city": "Oslo", "floor": null}';
const specs = Object.values(FUNCTION_GROUPS).flatMap(Object.values);
const examples = Object.assign({}, ...specs.map((spec) => spec.examples));

async function runExamples(client) {
  await client.query("SET TimeZone = 'UTC'");
  for (const { definition } of helperFunctions(Object.keys(helpers))) await client.query(definition);
  const evaluate = createEvaluator(client);
  const results = {};
  for (const text of Object.keys(examples)) {
    const { value, diagnostics } = compile(text, { address: "json" });
    expect(diagnostics, text).toEqual([]);
    const [result] = await evaluate(value, { address: "json" }, [{ address: ADDRESS }]);
    results[text] = result?.rejected ? REJECTED : result;
  }
  return results;
}

describe("every documented example gives its result", () => {
  test.skipIf(!postgresUrl)("on Postgres, in a database with the C locale", async () => {
    const database = await createDatabase("TEMPLATE template0 ENCODING UTF8 LOCALE 'C'");
    expect(await runExamples(database.client).finally(() => database.drop())).toEqual(examples);
  });

  test.skipIf(!postgresUrl)("in a model too, where `7 / 2` has a meaning of its own", async () => {
    const database = await createDatabase("TEMPLATE template0 ENCODING UTF8 LOCALE 'C'");
    onTestFinished(() => database.drop());
    const query = async (text) => (await database.client.query({ text, rowMode: "array" })).rows;
    const { expected, results, untried } = await runModelExamples(postgres, query);
    expect(results).toEqual(expected);
    expect(untried).toEqual([]);
    expect(await createEvaluator(database.client)(compile("7 / 2").value)).toEqual(["3"]);
    expect(await query(`SELECT ${modelSql("7 / 2", postgres)}`)).toEqual([["3.5000000000000000"]]);
  });

  test("on the embedded Postgres", async () => {
    const database = new PGlite();
    expect(await runExamples(database).finally(() => database.close())).toEqual(examples);
  });
});

function referenceRow([name, spec]) {
  const gives = (result) =>
    result === REJECTED ? "rejected" : result === null ? "null" : `\`${{ t: "true", f: "false" }[result] ?? result}\``;
  const shown = Object.entries(spec.examples).map(([text, result]) => `\`${text}\` → ${gives(result)}`);
  const aliases = spec.aliases ? ` Also named ${spec.aliases.map((alias) => `\`${alias}\``).join(" and ")}.` : "";
  const inModels = !isInModels(spec) ? "no" : spec.postgresOnly ? "Postgres only" : "yes";
  return `| \`${signature(name, spec)}\` | ${spec.doc}${aliases} | ${shown.join("<br>")} | ${inModels} |`;
}

test("the reference page is the table", async () => {
  const sections = Object.entries(FUNCTION_GROUPS).map(([title, group]) =>
    [
      `## ${title}`,
      "",
      "| Function | Gives | Examples | In models |",
      "|---|---|---|---|",
      ...Object.entries(group).map(referenceRow),
    ].join("\n"),
  );
  const page = `# Functions

<!-- Generated from compiler/core/functions. To update it: npx vitest run function-table --update -->

The functions of [expressions](expressions.md). A null argument gives null, unless the entry says otherwise.
"Rejected" means that the record is, with the expression and the value named. In the examples, \`address\` is a \`json\`
field that holds \`${ADDRESS}\`.

Flows have them all. The last column says whether a model's \`expr\` may call one too: "yes" on Postgres, DuckDB and Trino,
or "Postgres only", where an export for another engine is refused. Models keep
[their own types and rules](models-reference.md#the-catalog), and have no rejections, floats or zones: what a flow rejects stops the run.

${sections.join("\n\n")}
`;
  await expect(page).toMatchFileSnapshot("../../../docs/functions.md");
});
