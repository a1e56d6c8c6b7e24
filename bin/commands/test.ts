import { basename, join } from "node:path";
import { Option } from "commander";
import { count } from "../../compiler/syntax/diagnostics/index.js";
import {
  extensionsOf,
  caseNames,
  checkFixtures,
  type Difference,
  differences,
  FAILED_CHECKS,
  planUnderTest,
  readCase,
  readExpected,
  runCase,
  type TestBench,
  type TestCase,
  testEntities,
  TESTS_FOLDER,
  writeExpected,
} from "../../project/testing/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { loadPlan } from "../../runtime/plan/index.js";
import { openEmbeddedDatabase } from "../../runtime/sources/pglite/database.js";
import { type Cli, shownPath } from "../cli.js";
import type { Command } from "../command.js";
import { compileProject } from "../compile-project.js";

interface Verdict {
  readonly name: string;
  readonly status: "passed" | "failed" | "updated";
  /** Why it failed, if no difference says. */
  readonly problems: readonly string[];
  readonly differences: readonly Difference[];
}

const STATUS_STYLES = { passed: "green", failed: "red", updated: "yellow" } as const;

export const command: Command<{ readonly update?: boolean }> = {
  arguments: { "[case]": "a folder of ferry/tests/; by default, all of them" },
  options: [new Option("--update", "write each case's expected/ from what it gives now")],
  examples: {
    "ferryc test --update": "record what the fixtures in ferry/tests/<case>/ become",
    "ferryc test": "show how today's flows and models differ from that",
  },
  async run(cli, { update = false }, [only]) {
    const project = await compileProject(cli, { discover: false });
    const loaded = planUnderTest(loadPlan(project.files, cli.configDir));
    const entities = testEntities({ ...project, plan: loaded.plan });
    const cases = selectCases(cli, only).map((name) => readCase(cli.configDir, name, entities.keys()));
    cli.check(
      cases.flatMap((each) => [...each.diagnostics, ...checkFixtures(each, entities)]),
      new Map(cases.flatMap(({ texts }) => [...texts])),
    );

    const database = await openEmbeddedDatabase("test", { extensions: extensionsOf(loaded) });
    const verdicts: Verdict[] = [];
    try {
      for (const each of cases) verdicts.push(await judge(cli, { database, loaded, entities }, each, update));
    } finally {
      await database.close();
    }
    const passed = verdicts.every(({ status }) => status !== "failed");
    cli.result([...verdicts.map((verdict) => verdictText(cli, verdict)), summary(verdicts)].join("\n"), {
      passed,
      cases: verdicts,
    });
    return passed ? EXIT.done : EXIT.checkFailed;
  },
};

function selectCases(cli: Cli, only: string | undefined): readonly string[] {
  const names = caseNames(cli.configDir);
  const selected = names.filter((name) => name === basename(only ?? name));
  if (selected.length > 0) return selected;
  const folder = shownPath(join(cli.configDir, TESTS_FOLDER));
  const help = `write a few records as JSON lines in ${folder}/<case>/<connection>.<entity>.json, and run \`ferryc test --update\``;
  if (only === undefined) {
    throw new FerryError({ code: "F0103", exit: EXIT.invalidConfig, message: `${folder} has no cases`, help });
  }
  const unknown = { name: only, candidates: names };
  throw new FerryError({
    code: "F0107",
    exit: EXIT.usage,
    message: `${folder} has no case \`${only}\``,
    help,
    unknown,
  });
}

async function judge(cli: Cli, bench: TestBench, testCase: TestCase, update: boolean): Promise<Verdict> {
  const { name } = testCase;
  const failed = (problems: readonly string[]): Verdict => ({ name, status: "failed", problems, differences: [] });
  const result = await runCase(bench, testCase);
  if (result.kind === "refused") {
    cli.check(result.diagnostics, testCase.texts);
    return failed([]);
  }
  // The last problem only tells how to continue the run, which is gone.
  if (result.report.outcome === "unfinished")
    return failed(result.report.problems.slice(0, -1).map((each) => each.message));

  const folder = join(cli.configDir, TESTS_FOLDER, name, "expected");
  const expected = readExpected(folder);
  const found = differences(expected ?? new Map(), result.files);
  if (!update && !expected) return failed(["it has no expected/ yet"]);
  if (!update) return { name, status: found.length > 0 ? "failed" : "passed", problems: [], differences: found };

  writeExpected(folder, result.files);
  for (const check of result.report.checks.filter(({ status }) => status === "failed")) {
    const help = `${shownPath(join(folder, FAILED_CHECKS))} now expects that; mend the fixtures if it is not meant`;
    cli.report([
      { severity: "warning", code: "W0701", path: `tests[${name}]`, message: `${check.name}: ${check.message}`, help },
    ]);
  }
  return { name, status: expected && found.length === 0 ? "passed" : "updated", problems: [], differences: found };
}

function verdictText(cli: Cli, { name, status, problems, differences: found }: Verdict): string {
  const paintLine = (line: string) =>
    line[0] === " " ? line : cli.paint(line[0] === "-" ? "red" : line[0] === "+" ? "green" : "dim", line);
  const details = found.flatMap(({ file, diff }) => {
    const path = shownPath(join(cli.configDir, TESTS_FOLDER, name, "expected", file));
    return status === "failed" ? [cli.paint("bold", path), ...diff.split("\n").map(paintLine)] : [path];
  });
  const lines = [...problems, ...details].map((line) => `  ${line}`);
  return [`${cli.paint(STATUS_STYLES[status], status.padEnd(7))} ${name}`, ...lines].join("\n");
}

function summary(verdicts: readonly Verdict[]): string {
  const totals = Object.keys(STATUS_STYLES).flatMap((status) => {
    const { length } = verdicts.filter((verdict) => verdict.status === status);
    return length > 0 ? [`${length} ${status}`] : [];
  });
  const differs = verdicts.some(({ status }) => status === "failed");
  const hint = differs ? "; if the new results are right, run `ferryc test --update`" : "";
  return `${count(verdicts.length, "case")}: ${totals.join(", ")}${hint}`;
}
