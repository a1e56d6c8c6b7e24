// What random writes reach too rarely to be relied on.
import { describe, expect, test } from "vitest";
import { cutoverSummary } from "../../bin/following/cutover-summary.js";
import { cutover, follow, verify } from "../../project/library.js";
import { inProcess } from "../references/targets-project.js";
import { logicalPostgresUrl } from "../support/follow.js";

const APP = `
  CREATE TABLE ports (code text PRIMARY KEY, region text, label text);
  CREATE TABLE boats (id int PRIMARY KEY, port text, region text, twin int, owner text, built text, crew text[]);
  CREATE TABLE trips (boat int, nth int, PRIMARY KEY (boat, nth));
  CREATE TABLE firms (name text);
  CREATE TABLE people (name text);
  INSERT INTO ports VALUES ('oban', 'west', 'W'), ('wick', 'north', 'N');
  INSERT INTO boats VALUES (1, 'oban', 'west', 2, 'Ada', '1990', '{a}'), (2, 'oban', 'north', 1, 'Bo', 'old', '{b,c}'),
    (3, 'wick', 'east', NULL, 'Cy', NULL, '{}'), (4, 'wick', NULL, 9, NULL, NULL, '{d}');
  INSERT INTO trips VALUES (1, 1), (1, 2), (8, 1);
  INSERT INTO firms VALUES ('Bo');
  INSERT INTO people VALUES ('Ada')`;

const ports = (where = "true") => `{name: ports, from: app.ports, sink: warehouse, where: "${where}", to: {
  ports: {key: [id], columns: {id: "id_of('port', code)", code: code, number: try(int(label))}},
  owners: {shared: true, key: [name], columns: {name: code, kind: "'ports'"}},
  regions: {distinct: true, key: [name], columns: {name: region, label: label}}}}`;
const owners = (name) =>
  `{name: ${name}, from: app.${name}, sink: warehouse, to: {owners: {shared: true, key: [name], columns: {name: name, kind: "'${name}'"}}}}`;
const OTHERS = [
  owners("firms"),
  owners("people"),
  `{name: boats, sink: warehouse,
    from: [{entity: app.boats, as: b}, {entity: app.trips, as: t, join: {cardinality: many, keys: {boat: b.id}}}],
    to: {
      boats: {key: [id], columns: {id: id, trips: count(t), built: try(int(built)),
        port: {expr: "id_of('port', port)", references: ports, on_missing: drop_row, on_delete: cascade},
        twin: {expr: twin, references: boats, on_missing: drop_row},
        region: {expr: region, references: regions, on_missing: set_null},
        owner: {expr: owner, references: owners, on_missing: set_null, on_delete: set_null}}},
      crews: {parent: boats, unnest: crew, key: [boat, name], columns: {boat: {expr: $parent.id, on_delete: cascade}, name: $item}}}}`,
];
const BOATS = "SELECT boats.id, code, region, owner FROM boats LEFT JOIN ports ON ports.id = port ORDER BY 1";

describe.skipIf(!logicalPostgresUrl)("references, while they are followed", () => {
  test("hold through refused lookup rows, restarts, reloads and a cutover, which counts them", async (context) => {
    const { app, rows, plan, change, eventually } = await inProcess(context, {
      app: APP,
      warehouse: "CREATE TABLE regions (name text PRIMARY KEY, label text UNIQUE)",
      runtime: "follow: {reload: [app.firms, app.people]}",
      flows: [ports(), ...OTHERS],
    });
    async function following(request, steps) {
      const stopped = new AbortController();
      const follower = follow(await plan(), request, { signal: stopped.signal });
      await Promise.race([follower, steps()]).finally(() => (stopped.abort(), follower.catch(() => {})));
    }

    await following({}, async () => {
      await eventually(BOATS, ["1|oban|west|Ada", "2|oban|north|Bo", "3|wick|∅|∅"]);
      // The table refuses the east's row until a record that has nothing to do with it lets go of its label.
      await app.rows("INSERT INTO ports VALUES ('hull', 'east', 'W')");
      await eventually("SELECT flow FROM _ferry_dlq", ["ports"]);
      await app.rows("UPDATE ports SET label = 'X' WHERE code = 'oban'");
      await eventually(BOATS, ["1|oban|west|Ada", "2|oban|north|Bo", "3|wick|east|∅"]);

      // Twins go when one of them does, and come back together.
      await app.rows("UPDATE boats SET port = 'mull' WHERE id = 1");
      await eventually(`${BOATS}; TABLE crews`, ["3|wick|east|∅"]);
      await app.rows("INSERT INTO ports VALUES ('mull', 'west', 'X')");
      await eventually(BOATS, ["1|mull|west|Ada", "2|oban|north|Bo", "3|wick|east|∅"]);
      const { flows } = await verify(await plan(), { flows: ["ports"] });
      expect(flows[0].tallies).toMatchObject([{ kind: "let go", count: 4 }]);
    });

    change({ flows: [ports("code != 'wick'"), ...OTHERS] });
    await following({ fresh: true, flows: ["ports"] }, () =>
      eventually(`SELECT bool_and(loaded) FROM _ferry_followed; ${BOATS}`, ["t", "1|mull|west|Ada", "2|oban|∅|Bo"]),
    );

    await app.rows(`SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database();
      UPDATE ports SET region = 'north', label = 'N' WHERE code = 'hull'; UPDATE boats SET port = 'hull' WHERE id > 2`);
    await following({ resync: true }, () => eventually(BOATS, ["1|mull|west|Ada", "2|oban|north|Bo", "3|hull|∅|∅"]));

    // The first flow to be reloaded wants a key that the second has yet to let go of.
    await app.rows("TRUNCATE firms, people; INSERT INTO firms VALUES ('Ada'); INSERT INTO people VALUES ('Cy')");
    const report = await cutover(await plan());
    expect(report.checks.filter(({ status }) => status === "failed")).toEqual([]);
    expect(await rows(`${BOATS}; SELECT * FROM owners ORDER BY 1; TABLE _ferry_dlq`)).toEqual([
      "1|mull|west|Ada",
      "2|oban|north|∅",
      "3|hull|∅|Cy",
      "Ada|firms",
      "Cy|people",
      "hull|ports",
      "mull|ports",
      "oban|ports",
    ]);
    expect(cutoverSummary(report, undefined, (_colour, text) => text).split("\n\n")[0]).toMatchInlineSnapshot(`
      "ports
        ports.number: try(int(label)): 3 values let go as null
      boats
        join t: 1 matched, 3 unmatched, 1 joined record that nothing took
        boats.built: try(int(built)): 1 value let go as null
        boats.owner: 1 value set to null, since no row has that key
        boats.region: 1 value set to null, since no row has that key
        boats.twin: 1 row dropped, since no row has that key
        crews: 1 row dropped with the rows that boats.twin dropped"
    `);

    await rows("DELETE FROM owners WHERE name = 'Ada'; DELETE FROM ports WHERE code = 'hull'");
    expect(await rows(BOATS)).toEqual(["1|mull|west|∅", "2|oban|north|∅"]);
  });
});
