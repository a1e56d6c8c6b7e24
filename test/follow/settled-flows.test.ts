import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { onSink, settledFlows } from "../../runtime/changes/index.js";
import { readPlan } from "../../runtime/plan/index.js";
import { Connections } from "../../runtime/sources/index.js";
import { ChangeQueue, DRIVER } from "../../runtime/store/index.js";
import { followedProject, logicalPostgresUrl } from "../support/follow.js";

describe.skipIf(!logicalPostgresUrl)("a cutover's drain", () => {
  test("passes over only the flows that have no queued change and no clash", async (context) => {
    const keys = { idle: "name", clashing: "lower(name)", queued: "name" };
    const { project, env, follow, eventually, ferryc } = await followedProject(context, {
      app: "CREATE TABLE boats (id int PRIMARY KEY, name text); INSERT INTO boats VALUES (1, 'Tern'), (2, 'TERN')",
      flows: Object.entries(keys).map(
        ([name, key]) =>
          `{name: ${name}, from: app.boats, sink: warehouse, to: {${name}: {key: [k], columns: {k: ${key}}}}}`,
      ),
    });
    const follower = follow();
    await eventually("SELECT count(*) FROM _ferry_followed WHERE loaded", ["3"]);
    await follower.stop();

    const loaded = readPlan(join(project.dir, "compiled"));
    const connections = new Connections(loaded.plan.connections, { directory: loaded.directory, env });
    context.onTestFinished(() => connections.close());
    const run = { loaded, connections, signal: new AbortController().signal };
    await onSink(run, (client) =>
      new ChangeQueue(client, loaded.plan.name).addWhole([{ flow: "queued", input: DRIVER }]),
    );
    expect((await settledFlows(run)).map(({ name }) => name)).toEqual(["idle"]);
    expect(await ferryc("cutover")).toContain("5 equal");
    // As a second cutover may ask, which began before the first had switched.
    expect(await settledFlows(run)).toEqual([]);
  });
});
