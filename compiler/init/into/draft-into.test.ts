import { expect, test } from "vitest";
import { parseType } from "../../core/types/index.js";
import { draftInto } from "./draft-into.js";
import { agree, formsOf } from "./match-names.js";

/** Each column is `type`, then `!` if it is required, then `>table` if it refers to that table's `id`. */
function table(name, columns = { id: "int32!" }) {
  return {
    name,
    key: "id" in columns ? ["id"] : [],
    columns: Object.entries(columns).map(([column, written]) => {
      const [, declared, required, far] = /^([^!>]+)(!?)>?(.*)$/.exec(written);
      const references = far ? [{ table: far, column: "id" }] : [];
      const type = parseType(declared);
      return { name: column, type, declared, notNull: !!required, hasDefault: false, isSerial: false, references };
    }),
  };
}

/** Its first field is its key. It is a collection if that is `_id`, and otherwise a table. */
function entity(name, types = { _id: "int32" }) {
  const fields = Object.entries(types).map(([field, type]) => ({ name: field, type: parseType(type), nullable: true }));
  const relation = "_id" in types ? undefined : { name };
  return { entity: name, schema: { fields, key: [fields[0].name], relation }, targets: [] };
}

function written({ flows }) {
  const columns = flows.flatMap(({ targets }) =>
    targets.flatMap((target) => target.columns.map(({ name, expr }) => [`${target.table}.${name}`, expr])),
  );
  return Object.fromEntries(columns);
}

test("names agree whatever their case, number and underscores, and no further", () => {
  const same = "people Person,ORDER_ITEMS orderItem,statuses Status,movies movie,categories Category,shelves shelf";
  const different = "state stats,plan planes,address addressee,is i,_ __";
  const agreeing = (pairs) => pairs.split(",").filter((pair) => agree(...pair.split(" ").map(formsOf)));
  expect(agreeing(same)).toEqual(same.split(","));
  expect(agreeing(different)).toEqual([]);
});

test("a float that goes into a wider one is remarked on", () => {
  const { toCheck } = draftInto(
    [entity("hives", { id: "int32", mass: "float32" })],
    [table("hives", { id: "int32!", mass: "float64" })],
  );
  expect(toCheck).toMatchObject([{ reason: expect.stringContaining("write: float(decimal(mass))") }]);
});

test("what is ambiguous is listed and not guessed, and an ORM's own table takes nothing", () => {
  const mapping = draftInto(
    [
      entity("hives", { _id: "int32", id: "int32", queen_age: "int32", queenAge: "int32", site: "utf8" }),
      entity("frames"),
      entity("migrations"),
    ],
    [
      table("Hive", { id: "int32!", QueenAge: "int32", site: "utf8" }),
      ...["Frame", "frame"].map((name) => table(name)),
      table("migrations", { id: "int32!", migration: "utf8", batch: "int32" }),
    ],
  );
  expect(written(mapping)).toEqual({ "Hive.id": "<fill in>", "Hive.site": "site" });
  expect(mapping.leftBehind.map(({ name }) => name)).toEqual([
    "hives._id",
    "hives.id",
    "hives.queen_age",
    "hives.queenAge",
    "frames",
    "migrations",
  ]);
  expect(mapping.leftBehind[4].reason).toBe("it could be Frame or frame");
  expect(mapping.unusedTables.at(-1)).toEqual({ name: "migrations", reason: "it is the ORM's own" });
});

test("a table is not the ORM's own if its ids are copied, or if it only has the name", () => {
  const mapping = draftInto(
    [
      entity("django_migrations", { id: "int32" }),
      entity("django_content_type", { id: "int32" }),
      entity("auth_permission", { id: "int32", content_type_id: "int32", ring_id: "int32" }),
      entity("sessions", { id: "int32" }),
      entity("migrations", { id: "int32", bird: "utf8" }),
    ],
    [
      ...["django_migrations", "django_content_type", "django_session", "ring"].map((name) => table(name)),
      table("auth_permission", { id: "int32!", content_type_id: "int32>django_content_type", ring_id: "int32>ring" }),
      table("migrations", { id: "int32!", bird: "utf8" }),
    ],
  );
  expect(mapping.flows.map(({ entity }) => entity)).toEqual(["django_content_type", "auth_permission", "migrations"]);
  expect(mapping.toCheck).toEqual([
    { name: "auth_permission.ring_id", reason: expect.stringContaining("It refers to ring, which no flow loads") },
  ]);
});

test.each([
  ["int64", "native(interval)", "<fill in>"],
  ["float64", "native(interval second(3))", "<fill in>"],
  ["utf8", "native(interval)", "<fill in>"],
  ["json", "native(interval)", "<fill in>"],
  ["list(int32)", "list(native(interval))", "<fill in>"],
  ["int32", "native(time without time zone)", "<fill in>"],
  ["utf8", "native(time without time zone)", "flight"],
  ["native(interval)", "native(interval)", "flight"],
  ["native(interval)", "native(time without time zone)", "string(flight)"],
])("no unit is guessed for %s into %s", (from, to, expr) => {
  const mapping = draftInto(
    [entity("bees", { id: "int32", flight: from })],
    [table("bees", { id: "int32!", flight: to })],
  );
  expect(written(mapping)["bees.flight"]).toBe(expr);
});

test("a reference is numbered as its key is, with a foreign key or without", () => {
  const mapping = draftInto(
    [
      entity("keepers", { code: "utf8" }),
      entity("hives", { hive_no: "int32", keeper_id: "utf8" }),
      entity("jars", { id: "int32", hive: "int32", filled_by: "utf8", keeper_id: "uuid", shop: "uuid" }),
    ],
    [
      table("keeper", { id: "int64!", code: "utf8" }),
      table("hive", { id: "int64!", hive_no: "int32", keeper_id: "int64" }),
      table("jar", {
        id: "uuid!",
        hive_id: "int64>hive",
        filled_by_id: "int64>keeper",
        keeper_id: "int64",
        keeper_type: "utf8",
        shop_id: "int64!>shop",
      }),
      table("shop"),
    ],
  );
  expect(written(mapping)).toEqual({
    "keeper.id": "id_of('keeper', code)",
    "keeper.code": "code",
    "hive.id": "hive_no",
    "hive.hive_no": "hive_no",
    "hive.keeper_id": "id_of('keeper', keeper_id)",
    "jar.id": "uuid_of('jar', id)",
    "jar.hive_id": "hive",
    "jar.filled_by_id": "id_of('keeper', filled_by)",
    "jar.shop_id": "<fill in>",
  });
  expect(mapping.toCheck.map(({ name }) => name)).toEqual(["hive.keeper_id"]);
});

test.each([
  ["Prisma", "Hive", "Flower", "_FlowerToHive", "B", "A"],
  ["Rails", "hives", "flowers", "flowers_hives", "hive_id", "flower_id"],
  ["Django", "bee_farm_hive", "bee_farm_flower", "bee_farm_hive_flowers", "hive_id", "flower_id"],
  ["TypeORM", "hive", "flower", "hive_flowers_flower", "hiveId", "flowerId"],
])("an array of ids goes to the join table of %s", (orm, hives, flowers, join, near, far) => {
  const link = (to) => (orm === "Rails" ? "int32!" : `int32!>${to}`);
  const mapping = draftInto(
    [entity("hives", { _id: "uuid", flowerIds: "list(uuid)" }), entity("flowers", { _id: "uuid" })],
    [
      table(hives),
      table(flowers),
      table(join, { [near]: link(hives), [far]: link(flowers) }),
      ...(orm === "Django" ? [table("django_migrations")] : []),
    ],
  );
  expect(written(mapping)).toMatchObject({
    [`${join}.${near}`]: "$parent.id",
    [`${join}.${far}`]: `id_of('${flowers}', $item)`,
  });
  expect(mapping.leftBehind).toEqual([]);
});

test("every spelling of an enum's label is mapped, and no word of a secret field is quoted", () => {
  const columnFor = (collection, field, column = field) => {
    const values = ["calm", "Calm", "WILD", "wild", "Walnut"].map((value) => ({ value }));
    const fields = [{ path: [field], kinds: [{ kind: "string" }], values }];
    const sink = table(collection, { id: "int32!", [column]: "utf8" });
    sink.columns[1].type = { kind: "enum", name: "mood", labels: ["CALM", "WILD"] };
    const flows = [entity(collection, { _id: "int32", [field]: "utf8" })];
    return draftInto(flows, [sink], { entities: [{ name: collection, fields }] }).flows[0].targets[0].columns[1];
  };
  expect(columnFor("hives", "mood")).toMatchObject({
    expr: "case mood when 'Calm' then 'CALM' when 'calm' then 'CALM' when 'wild' then 'WILD' else mood end",
    notes: ["Several spellings become one in CALM, WILD. The enum has no label for Walnut, which rejects a record."],
  });
  for (const names of ["hives recoveryWord recovery_word", "hives value", "sessions mood"]) {
    const { notes } = columnFor(...names.split(" "));
    expect(notes[0]).toContain("no label for some values");
    expect(notes[0]).not.toContain("Walnut");
  }
});
