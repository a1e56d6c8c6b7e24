import { expect } from "vitest";
import { compileDirectory, run, verify } from "../../project/library.js";
import { followedProject } from "../support/follow.js";

/** A project from `app` to `warehouse` whose commands run in this process. `options` are more of the sink's. */
export async function inProcess(context, { flows, runtime = "workers: 2", options = "", ...databases }) {
  const made = await followedProject(context, { flows, runtime, ...databases });
  const setOptions = (text) =>
    made.project.write({
      "ferry/connections.yaml": `connections:
        - {name: app, type: postgres, url: "\${APP_URL}"}
        - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}", ${text}}`,
    });
  setOptions(options);
  const plan = () => compileDirectory(made.project.path("ferry"), { env: made.env });
  const attempt = async (request) => run(await plan(), { kind: "run", ...request });
  return {
    ...made,
    plan,
    setOptions,
    attempt,
    rows: made.warehouse.rows,
    async run(request = {}) {
      const report = await attempt(request);
      expect([...report.problems, ...report.checks.filter(({ status }) => status === "failed")]).toEqual([]);
      return report;
    },
    /** The message and the help of a run that must be refused. */
    refusal: (request = {}) =>
      attempt(request).then(
        () => "it was not refused",
        (error) => `${error.message}\n${error.help}`,
      ),
    /** A line for each table that differs and each flow with wrong or lost records, so none if all matches. */
    async differences(flowNames) {
      const { matches, flows: verified } = await verify(await plan(), { flows: flowNames });
      const lines = verified.flatMap(({ name, tables, unaccounted, live }) => [
        ...tables
          .filter((table) => !table.matches)
          .map(
            ({ table, missing, extra, different }) =>
              `${table}: ${missing.count} missing, ${extra.count} extra, ${different.count} different`,
          ),
        ...(unaccounted.count > 0 ? [`${name}: ${unaccounted.count} unaccounted`] : []),
        ...(live?.wrong ? [`${name}: ${live.wrong} wrong`] : []),
      ]);
      expect(matches, JSON.stringify(verified)).toBe(lines.length === 0);
      return [...new Set(lines)];
    },
  };
}
