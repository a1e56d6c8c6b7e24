import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { BSON } from "mongodb";
import { floor } from "../floor.js";
import { batches, fill, ORDER_TABLES, order, ordersFlow } from "../orders.js";
import { RUNTIME } from "../stage.js";

export const ORDERS = 500_000;

function script(way, collection) {
  return { command: [process.execPath, join(import.meta.dirname, "../peers/orders-script.js"), way, collection] };
}

export async function ordersProject(stage, records, collection = "orders", make = order) {
  await fill(stage, collection, records, make);
  return stage.project(collection, ordersFlow(`shop.${collection}`));
}

/** Orders, split and unnested. */
export async function documents(stage, scaled) {
  const records = scaled(ORDERS);
  const run = (await ordersProject(stage, records))("run");
  const contenders = {
    ferryc: { command: run },
    "COPY script": script("copy", "orders"),
    "INSERT script": script("insert", "orders"),
    "Postgres alone": floor(stage, run, ORDER_TABLES),
  };
  return { records, contenders, tables: ORDER_TABLES };
}

/** Something about the orders, beside the plain run of them. */
function besideTheRun(contender) {
  return async (stage, scaled) => {
    const records = scaled(ORDERS);
    const plain = await ordersProject(stage, records);
    const contenders = {
      ferryc: await contender(stage, records, plain),
      "ferryc on `documents`": { command: plain("run") },
    };
    return { records, contenders, tables: ORDER_TABLES };
  };
}

export const rejects = besideTheRun(async (stage, records) => {
  const ferryc = await ordersProject(stage, records, "dirty_orders", (nth) => order(nth, 100));
  return { command: ferryc("run"), otherRows: true };
});

export const profile = besideTheRun((_stage, _records, plain) => ({ command: plain("profile"), otherRows: true }));

export const discover = besideTheRun((_stage, _records, plain) => ({ command: plain("discover"), otherRows: true }));

/** Every row is there already, and is replaced. */
export const upsert = besideTheRun((stage) => {
  const run = stage.project("upsert", ordersFlow("shop.orders", "upsert"))("run");
  return { command: run, before: () => stage.execute(run) };
});

function exported(extension, encode) {
  return besideTheRun((stage, records) => {
    const path = stage.write(`exports/orders_${extension}.${extension}`, "");
    for (const batch of batches(records, order)) appendFileSync(path, Buffer.concat(batch.map(encode)));
    return { command: stage.project(extension, ordersFlow(`files.orders_${extension}`))("run") };
  });
}

export const bson = exported("bson", (document) => BSON.serialize(document));
export const json = exported("json", (document) => Buffer.from(`${BSON.EJSON.stringify(document)}\n`));

/** Orders with 200 more fields that nothing reads. */
export async function wide(stage, scaled) {
  const records = scaled(ORDERS / 5);
  const unread = Object.fromEntries(
    Array.from({ length: 200 }, (_, nth) => [`field_${nth}`, nth % 2 ? nth : `value ${nth}`]),
  );
  const ferryc = await ordersProject(stage, records, "wide_orders", (nth) => ({ ...unread, ...order(nth) }));
  const contenders = { ferryc: { command: ferryc("run") }, "COPY script": script("copy", "wide_orders") };
  return { records, contenders, tables: ORDER_TABLES };
}

/** A dry run is one transaction, so it is timed beside a run with one worker. */
export async function dryRun(stage, scaled) {
  const records = scaled(ORDERS);
  await fill(stage, "orders", records, order);
  const runtime = { "runtime.yaml": `runtime: {${RUNTIME}, workers: 1}` };
  const ferryc = stage.project("dry-run", { ...ordersFlow("shop.orders"), ...runtime });
  const contenders = {
    ferryc: { command: ferryc("run", "--dry-run") },
    "a run with one worker": { command: ferryc("run") },
  };
  return { records, contenders };
}
