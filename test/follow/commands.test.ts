import { EventEmitter, once } from "node:events";
import { describe, expect, test } from "vitest";
import { abandon, compileDirectory, cutover, follow, status } from "../../dist/index.js";
import { followedProject, logicalPostgresUrl } from "../support/follow.js";
import { createProject } from "../support/project.js";

const SHOP = {
  app: `CREATE TABLE buyers (id int PRIMARY KEY, email text);
    INSERT INTO buyers VALUES (1, 'Ada@x'), (2, 'Bo@x'), (3, NULL)`,
  flows: [
    `{name: buyers, from: app.buyers, sink: warehouse, to: {buyers: {key: [id], unique: [[email]],
      columns: {id: id, email: {expr: lower(email), nullable: false}}}}}`,
  ],
  runtime: "follow: true, max_errors: 5",
};
const EMAILS = "SELECT email FROM buyers ORDER BY id";
const SLOTS = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()";

test.each(["--flow a", "--abandon --fresh", "--fresh --resync"])("follow %s is wrong usage", async (flags) => {
  expect(await createProject().ferryc(`follow ${flags}`)).toMatchObject({ exit: 2, stdout: "" });
});

describe.skipIf(!logicalPostgresUrl)("with a source that can be followed", () => {
  test("the commands say where a migration stands, from its load to its cutover", async (context) => {
    const { app, warehouse, project, ferryc, follow: start, eventually } = await followedProject(context, SHOP);
    const stands = async () => JSON.parse((await project.ferryc("status --format json")).stdout).follow;
    const follower = start();
    await eventually(EMAILS, ["ada@x", "bo@x"]);
    await app.rows("UPDATE buyers SET email = E'\\x1b@x' WHERE id < 3");
    await eventually(EMAILS, ["\x1b@x", "\x1b@x"]);

    expect(await stands()).toMatchObject({ phase: "following", running: true, lagSeconds: expect.any(Number) });
    expect(await ferryc("status")).toMatch(
      /^example: following; lag \S+; 0 queued; 1 dead letter\napp +captured to \S+ ago; the slot holds .+B\nbuyers +following +0 queued; 1 dead letter\n$/,
    );

    const refused = await project.ferryc("cutover");
    expect(refused.exit).toBe(7);
    expect(refused.stdout).toMatch(/failed buyers \(email\).*\n +\\u001b@x: 2 rows\n\n1 check failed\. Do not switch/);
    expect(refused.output).not.toContain("Switch now");

    await app.rows("UPDATE buyers SET email = 'Bo@y' WHERE id = 2");
    await eventually(EMAILS, ["\x1b@x", "bo@y"]);
    await warehouse.rows("UPDATE buyers SET email = 'edited' WHERE id = 1");
    expect(await project.ferryc("verify")).toMatchObject({
      exit: 7,
      stdout: expect.stringMatching(/buyers {2}3 read: 2 equal, 0 changing, 1 wrong\n.*"edited"/s),
      stderr: expect.stringContaining("1 record is wrong"),
    });
    await app.rows("UPDATE buyers SET email = 'Ada@y' WHERE id = 1");
    await eventually(EMAILS, ["ada@y", "bo@y"]);
    expect(await ferryc("verify")).toContain("3 read: 3 equal, 0 changing, 0 wrong");

    const { exit, stdout, stderr } = await project.ferryc("cutover --quick");
    expect(exit).toBe(0);
    expect(stderr).toMatch(/draining.*switching.*validating.*tidying/s);
    expect(stdout).toMatch(/^Switch now\..*\n.*verification that passed at \d{4}-.* UTC\.\nRevoke /);
    const [, path] = /^Report: (.+)/m.exec(stdout);
    expect(JSON.parse(project.read(path))).toMatchObject({ outcome: "done", quick: true, cleaned: ["app"] });

    const ended = await follower.ended();
    expect(ended).toMatchObject({ exit: 0, stdout: "Done. A cutover has switched `example`.\n" });
    expect(ended.stderr).toContain("buyers: loaded, 3 read, 1 rejected");
    expect(ended.stderr).not.toContain("--abandon");
    expect(await ferryc("status")).toContain("followed, and cut over");

    expect(await ferryc("cutover")).toMatch(/Already switched.*still equal the source/s);
    await app.rows("INSERT INTO buyers VALUES (4, 'Late@x')");
    const again = await project.ferryc("cutover --quick");
    expect(again.output).not.toMatch(/Switch now|passed/);
    const { switchedAt } = JSON.parse(project.read(path));
    const said = `^Already switched, at ${switchedAt.slice(0, 19).replace("T", " ")} UTC.*missing id = 4.*not carried over.*follow --fresh`;
    expect(again).toMatchObject({ exit: 7, stdout: expect.stringMatching(new RegExp(said, "s")) });
  });

  test("a follower that stops tells of its slot, however quiet it is to be", async (context) => {
    const { app, project, ferryc, follow: start, eventually } = await followedProject(context, SHOP);
    const quiet = start("follow -q --work-dir elsewhere");
    await eventually(EMAILS, ["ada@x", "bo@x"]);
    const stopped = await quiet.stop("SIGINT");
    expect(stopped).toMatchObject({ exit: 130, stdout: "" });
    expect(stopped.stderr).toMatch(/^warning\[W0601\]: .*slot.*`ferryc follow --abandon --work-dir elsewhere`/);

    const json = start("follow --format json");
    await app.rows("DELETE FROM buyers WHERE id = 1");
    await eventually(EMAILS, ["bo@x"]);
    const { exit, stderr } = await json.stop("SIGTERM");
    const codes = stderr
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).code);
    expect([exit, codes]).toEqual([130, ["W0601", "F0600"]]);

    const [{ id }] = JSON.parse((await project.ferryc("status --format json")).stdout).runs;
    const shown = await ferryc(`status ${id}`);
    expect(shown).toMatch(/^example: stopped while following.*no follower is running.*buyers: loaded/s);
    expect(shown).not.toContain("done");

    expect(await ferryc("follow --abandon")).toContain("Abandoned.");
    expect(await app.rows(SLOTS)).toEqual(["0"]);
  });

  test("a program follows, gives up, follows again and cuts over", async (context) => {
    const { app, warehouse, project, env } = await followedProject(context, SHOP);
    const plan = await compileDirectory(project.path("ferry"), { env });
    const stop = new AbortController();
    const onEvent = (event) => event.kind === "follow-status" && event.status.phase === "following" && stop.abort();
    await expect(follow(plan, {}, { signal: stop.signal, onEvent })).rejects.toMatchObject({ exit: 130 });
    expect((await status(plan)).follow).toMatchObject({ running: false, flows: [{ deadLetters: 1 }] });
    expect(await abandon(plan)).toMatchObject({ abandoned: true, cleaned: ["app"] });
    expect(await abandon(plan)).toMatchObject({ abandoned: false });

    const events = new EventEmitter();
    const following = follow(plan, { fresh: true }, { onEvent: ({ kind }) => void events.emit(kind) });
    await Promise.race([following, once(events, "follow-status")]);
    await app.rows("UPDATE buyers SET email = 'Cy@x' WHERE id = 3");
    const steps = [];
    const report = await cutover(plan, {}, { onEvent: ({ step }) => step && steps.push(step) });
    await following;
    expect(report).toMatchObject({ outcome: "done", switched: true, equalRows: 3, deadLetters: 0 });
    expect(steps).toEqual(["draining", "verifying", "switching", "switched", "tidying"]);
    expect(await warehouse.rows(EMAILS)).toEqual(["ada@x", "bo@x", "cy@x"]);
  });
});
