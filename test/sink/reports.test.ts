import { describe, expect, test } from "vitest";
import { createMigration, numbersFlow, numbersTable } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";

describe.skipIf(!postgresUrl)("when a run ends", () => {
  test("the summary and the reports account for every record, whose values stay text", async () => {
    const migration = await createMigration({
      source: `${numbersTable("numbers", 1200)} UPDATE numbers SET n = E'<script>alert(1)</script>\\x1b[2J{{name}}' WHERE id IN (7, 8)`,
      flows: [numbersFlow("numbers", { where: { small: "id <= 1100" }, expect: { all: "count(numbers) == 1200" } })],
    });
    const { exit, stdout, stderr } = await migration.ferryc("run");
    expect(exit).toBe(7);
    expect(stdout).toContain("1,200 read = 1,098 written + 100 filtered + 2 rejected");
    expect(stdout).toContain("filtered 100 records: small");
    expect(stdout).toMatch(/rejected 2 records: numbers\.n = int\(n\).*\n.*\[7\].*<script>/);
    expect(stdout).toMatch(/failed numbers\.expect\.all: .* 1098 .* 1200/);
    expect(stdout + stderr).not.toContain("\x1b");

    const path = /^Report: (.*)$/m.exec(stdout)[1];
    const page = migration.read(path);
    expect(/<body>\s*<header[^>]*>\s*<h1>(.*)<\/h1>/.exec(page)[1]).toBe("1 check failed");
    expect(page).toContain("&lt;script&gt;alert(1)&lt;/script&gt;");
    expect(page).not.toMatch(/<script|<link|\bsrc=|\bhref=(?!"#)|url\(/);
    expect(page).toMatch(/>1098<\/td>\s*<td[^>]*>1200</);
    const json = migration.read(path.replace(/html$/, "json"));
    expect(JSON.parse(json)).toMatchObject({
      report_version: 1,
      outcome: "check_failed",
      flows: [{ counts: { written: 1098 } }],
    });
    expect(page + json).not.toContain(migration.warehouse.url);
  });

  test("a report that cannot be written is a warning, since the data has landed", async () => {
    const migration = await createMigration({
      source: numbersTable("numbers", 3),
      flows: [numbersFlow("numbers")],
      files: { ".ferry/runs": "" },
    });
    expect(await migration.ferryc("run")).toMatchObject({
      exit: 0,
      stderr: expect.stringContaining("cannot write the run's report"),
    });
  });
});
