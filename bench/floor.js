import { join } from "node:path";

/** The least that any loader costs: Postgres alone, copying the finished rows of `run` and building their keys. */
export function floor(stage, run, tables) {
  const dump = (section) =>
    stage.execute([
      join(stage.postgresBin, "pg_dump"),
      `--section=${section}`,
      ...tables.flatMap((table) => ["-t", table]),
      stage.env.WAREHOUSE_URL,
    ]);
  const copy = (table, direction) =>
    `\\copy public.${table} ${direction} '${join(stage.dir, `${table}.copy`)}' (FORMAT binary)\n`;
  let saved = false;
  const before = () => {
    if (saved) return;
    stage.execute(run);
    stage.sql("warehouse", tables.map((table) => copy(table, "TO")).join(""));
    const text = [dump("pre-data"), ...tables.map((table) => copy(table, "FROM")), dump("post-data")];
    // A dump may forbid psql's own commands between these two lines.
    stage.script("floor", text.join("\n").replace(/^\\(un)?restrict .*$/gm, ""));
    stage.emptyWarehouse();
    saved = true;
  };
  return { command: stage.script("floor", ""), before };
}
