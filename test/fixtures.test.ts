import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createProject } from "./support/project.js";

const SHOP = {
  "ferry/connections.yaml": `connections:
    - {name: docs, type: mongo, url: "\${UNSET_DOCS_URL}", database: shop}
    - {name: app, type: postgres, url: "\${UNSET_APP_URL}"}
    - {name: warehouse, type: postgres, url: "\${UNSET_WAREHOUSE_URL}", schema: "\${UNSET_SCHEMA}"}\n`,
  "ferry/flows/main.yaml": `flows:
  - name: customers
    from: app.crm.customers
    sink: warehouse
    where: {active: status != 'closed'}
    to:
      customers: {key: [id], ingestion_metadata: true, columns: {id: id, name: upper(name), credit: credit}}
  - name: orders
    from:
      - {entity: docs.orders, as: o}
      - {entity: warehouse.customers, as: c, join: {keys: {id: o.customer}, cardinality: one}}
    sink: warehouse
    to:
      orders: {key: [id], columns: {id: _id, buyer: c.name, customer: {expr: customer, references: customers}}}
      lines:
        parent: orders
        unnest: items
        where: sku != 'gift'
        key: [order_id, n]
        columns: {order_id: $parent.id, n: $index, qty: int(qty)}
`,
  "ferry/sources.lock.yaml": `lock_version: 1
entities:
  app.crm.customers:
    relation: {schema: crm, name: customers}
    key: [id]
    fields:
      id: {type: int64, nullable: false}
      name: {type: utf8, nullable: false, declared: character varying(5)}
      status: {type: enum(status), labels: [open, closed]}
      credit: "decimal(6,2)"
      unread: {type: date, nullable: false}
  docs.orders:
    key: [_id]
    fields:
      _id: int32
      customer: int64
      items: list(struct)
      items.qty: utf8
      items.sku: utf8
`,
};

const CUSTOMERS = "ferry/tests/basic/app.crm.customers.json";
const ORDERS = "ferry/tests/basic/docs.orders.json";

describe("ferryc test", () => {
  test("records what fixtures become, with no server or variable, and then shows what a change does", async () => {
    const project = createProject({
      ...SHOP,
      [CUSTOMERS]: `\uFEFF{"id": 9007199254740993, "name": "ada", "status": "open", "credit": 1.10}\r
\r
{"id": 2, "name": "bo", "status": "closed"}`,
      [ORDERS]: `{"_id": 10, "customer": 9007199254740993, "items": [{"sku": "gift", "qty": "1"}, {"sku": "a", "qty": "2"}]}
{"_id": 9, "items": []}
{"_id": 11, "items": [{"sku": "gift"}, {"sku": "b", "qty": "many"}]}\n`,
      "ferry/tests/basic/expected/warehouse.gone.json": '{"id":1}\n',
      "ferry/tests/orphan/docs.orders.json": '{"_id": 1, "customer": 7}\n',
    });
    expect(await project.ferryc("test --update")).toMatchObject({ exit: 0, stderr: expect.stringContaining("W0701") });
    const expected = (file, name = "basic") =>
      project.read(`ferry/tests/${name}/expected/${file}.json`).split("\n").slice(0, -1);
    expect(expected("warehouse.customers")).toEqual([
      expect.stringMatching(/^\{"id":9007199254740993,"name":"ADA","credit":1\.10,/),
    ]);
    expect(expected("warehouse.orders")).toEqual([
      '{"id":9,"buyer":null,"customer":null}',
      '{"id":10,"buyer":"ADA","customer":9007199254740993}',
    ]);
    expect(expected("warehouse.lines")).toEqual(['{"order_id":10,"n":1,"qty":2}']);
    expect(expected("rejected").map((line) => JSON.parse(line))).toMatchObject([
      { flow: "orders", source_id: [11], error: expect.stringContaining("many") },
    ]);
    expect(expected("filtered").map((line) => JSON.parse(line))).toMatchObject([
      { flow: "customers", source_id: [2], where: "active", record: { name: "bo" } },
      { flow: "orders", source_id: [10], target: "lines", rows: 1 },
    ]);
    expect(project.exists("ferry/tests/basic/expected/warehouse.gone.json")).toBe(false);
    expect(expected("warehouse.customers", "orphan")).toEqual([]);
    expect(expected("failed-checks", "orphan")).toEqual([expect.stringContaining('"foreign_key"')]);

    const lines = "ferry/tests/basic/expected/warehouse.lines.json";
    project.write({
      [lines]: `\uFEFF${project.read(lines).replace("\n", "\r\n")}`,
      "ferry/flows/main.yaml": SHOP["ferry/flows/main.yaml"].replace("buyer: c.name", "buyer: lower(c.name)"),
      "ferry/tests/unrecorded/notes.md": "",
    });
    const { exit, stdout } = await project.ferryc("test --format json");
    expect(exit).toBe(7);
    expect(JSON.parse(stdout).cases).toMatchObject([
      {
        name: "basic",
        status: "failed",
        differences: [{ file: "warehouse.orders.json", diff: expect.stringMatching(/\n-.*"ADA".*\n\+.*"ada"/) }],
      },
      { name: "orphan", status: "passed" },
      { name: "unrecorded", status: "failed", problems: ["it has no expected/ yet"] },
    ]);
    expect([project.exists("compiled"), project.exists(".ferry")]).toEqual([false, false]);
  });

  test("models are built from what flows wrote, from tables of their own and from exchange rates", async () => {
    const project = createProject({
      "ferry/ferry.yaml": "version: 1\nname: example\nmodels: {connection: warehouse}\n",
      "ferry/connections.yaml": SHOP["ferry/connections.yaml"],
      "ferry/flows/main.yaml": `flows:
        - {name: fees, from: docs.fees, sink: warehouse, to: {raw_fees: {ingestion_metadata: true, columns: {id: _id, usd: usd, day: day}}}}\n`,
      "ferry/sources.lock.yaml": `lock_version: 1
entities:
  docs.fees: {key: [_id], fields: {_id: int32, usd: utf8, day: utf8}}
  warehouse.raw_tags: {relation: {name: raw_tags}, key: [], fields: {tag: utf8}}\n`,
      "ferry/models/catalog.yaml": `catalog_version: 1
vertical: fees
canonical_fields: {fee: {entity: fee, type: "decimal(9,2)", unit: currency, currency: EUR}}
fx_rates: {relation: fx, from: base, to: quote, rate: rate, valid_from: since, valid_to: until}\n`,
      "ferry/models/model.yaml": `spec_version: 1
entities:
  tag: {grain: a tag, key: [name], fields: {name: {type: string}}}
  fee:
    grain: a fee
    key: [id]
    fields: {id: {type: int}, day: {type: date}, amount: {type: "decimal(9,2)", canonical: fee}}
    quarantine: {retention: 30d}\n`,
      "ferry/models/tags.yaml":
        "{mapping_version: 1, source: raw_tags, target: tag, key: {name: {from: $.tag, transform: [upper]}}}",
      "ferry/models/fees.yaml": `mapping_version: 1
source: raw_fees
target: fee
key: {id: {from: $.id}}
fields:
  day: {from: $.day, transform: [{parse_date: "%Y-%m-%d"}]}
  amount: {from: $.usd, currency_in: USD, transform: [{to_decimal: [9, 2]}, {convert: [USD, EUR, day]}]}
unmapped: [$._load_id, $._ingested_at, $._source_row_id]\n`,
      "ferry/tests/a/docs.fees.json":
        '{"_id": 1, "usd": "3.00", "day": "2031-03-04"}\n{"_id": 2, "usd": "1.00", "day": "someday"}\n',
      "ferry/tests/a/warehouse.raw_tags.json": '{"tag": "new"}\n',
      "ferry/tests/a/warehouse.silver.fx.json": '{"base": "USD", "quote": "EUR", "rate": 0.5, "since": "2031-01-01"}\n',
    });
    const { exit, output } = await project.ferryc("test --update");
    expect(exit, output).toBe(0);
    const row = (table) => JSON.parse(project.read(`ferry/tests/a/expected/${table}.json`));
    expect(row("silver.tag")).toMatchObject({ name: "NEW" });
    expect(row("silver.fee")).toMatchObject({ id: 1, amount: 1.5 });
    expect(row("silver.fee__reject")).toMatchObject({
      _load_id: "test",
      first_seen: expect.stringMatching(/^2000-01-01/),
    });
    expect(project.exists("ferry/tests/a/expected/silver.fx.json")).toBe(false);
  });

  test("a pretty-printed fixture is one mistake, in a case that is named by its path", async () => {
    const project = createProject({ ...SHOP, [ORDERS]: '{\n  "_id": 1,\n  "items": [\n    {"qty": 1}\n  ]\n}\n' });
    expect(await project.ferryc("test ferry/tests/basic/")).toMatchObject({
      exit: 3,
      stderr: expect.stringMatching(/one JSON object on each line\nconfig is invalid: 1 error/),
    });
  });

  test("each wrong fixture is reported with its file and line", async () => {
    const project = createProject({
      ...SHOP,
      [CUSTOMERS]: `{"id": 1, "name": "a"}\n{"id": 2, "nmae": "a"}\n{"id": 3}\n{"id": 4, "name": "a", "status": "opne"}\n[1]\n`,
      [ORDERS]: '{"_id": 1}\n\n{"_id": {"$oid": "short"}}\n',
      "ferry/tests/basic/docs.order.json": "",
    });
    const found = async () => {
      const { exit, stderr } = await project.ferryc("test --update --format json");
      expect(exit).toBe(3);
      const errors = stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
        .filter((each) => each.severity === "error");
      return errors.map(({ file, line, message, help }) => `${file.split("/").at(-1)}:${line} ${message} ${help}`);
    };
    const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
    expect(await found()).toEqual(
      matching(
        /order.json:1 .*`docs.orders.json`\?/,
        /customers.json:2 .*`name`\?/,
        /customers.json:3 `name` is NOT NULL/,
        /customers.json:4 .*`open`\?/,
        /customers.json:5 not an object/,
        /orders.json:3 /,
      ),
    );

    rmSync(project.path("ferry/tests/basic/docs.order.json"));
    project.write({
      [ORDERS]: "",
      [CUSTOMERS]: `{"id": 1, "name": "a"}\n{"id": 1, "name": "b"}\n{"id": 1.5, "name": "c"}
{"id": 4, "name": "too long"}\n{"id": 5, "name": "e", "credit": 1.005}\n`,
    });
    expect(await found()).toEqual(
      matching(/:2 .*duplicate key/, /:3 `id` .*"1.5"/, /:4 `name` .*too long/, /:5 `credit` has more digits/),
    );
    expect(project.exists("ferry/tests/basic/expected")).toBe(false);
  });

  test("having no case is an error, and not a pass", async () => {
    expect(await createProject(SHOP).ferryc("test")).toMatchObject({
      exit: 3,
      stderr: expect.stringContaining("has no cases"),
    });
  });
});

test("each case runs the scripts anew, in the schema that they name", async () => {
  const project = createProject({
    ...SHOP,
    "ferry/connections.yaml": SHOP["ferry/connections.yaml"].replace(/, schema: "[^"]*"/, ""),
    "ferry/sql/before/1.sql": "CREATE ROLE clerk; CREATE EXTENSION citext; CREATE VIEW public.hi AS SELECT 'a'::citext",
    "ferry/sql/after/1.sql": `CREATE VIEW public.names AS SELECT name FROM public.customers;
      GRANT SELECT ON public.names TO clerk, auditor`,
    "ferry/tests/one/app.crm.customers.json": '{"id": 1, "name": "ann", "status": "open"}',
    "ferry/tests/two/app.crm.customers.json": '{"id": 2, "name": "bo", "status": "open"}',
  });
  expect(await project.ferryc("test --update")).toMatchObject({ exit: 0 });
  const names = ["one", "two"].map((name) => project.read(`ferry/tests/${name}/expected/warehouse.names.json`));
  expect(names).toEqual(['{"name":"ANN"}\n', '{"name":"BO"}\n']);
});
