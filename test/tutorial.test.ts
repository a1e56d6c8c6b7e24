import { expect, test } from "vitest";
import { parse } from "yaml";
import { codeBlocks } from "./support/code-blocks.js";
import { COMMIT, createProject } from "./support/project.js";

test("the tutorial works as written, and the CI recipe passes on its project", { timeout: 300_000 }, async () => {
  const project = createProject();
  let printed = "";
  async function shell(script, env = {}) {
    const { exit, output } = await project.shell(`set -e\n${script}`, env);
    expect(exit, `${script}\n${output}`).toBe(0);
    printed = output;
  }
  for (const { language, file, text } of codeBlocks("docs/tutorial.md")) {
    if (file) project.write({ [file]: text });
    else if (language === "sh") await shell(text);
    else expect(printed).toContain(text.trimEnd());
  }

  await shell(`git init -q && git add . && ${COMMIT} base && git update-ref refs/remotes/origin/main HEAD`);
  const flow = project.read("ferry/flows/orders.yaml");
  project.write({ "ferry/flows/orders.yaml": flow.replace("lower(status)", "lower(trim(status))") });
  const { steps } = parse(codeBlocks("docs/ci.md")[0].text).jobs.check;
  const checks = steps.flatMap(({ run }) => (run?.startsWith("npx ") ? [run.slice(4)] : []));
  await shell(["ferryc compile", ...checks].join("\n"), { GITHUB_BASE_REF: "main", GITHUB_STEP_SUMMARY: "summary.md" });
  expect(project.read("summary.md")).toMatch(/RESTATING.*warehouse\.orders\.status/);
});
