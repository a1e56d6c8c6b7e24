import { fill, order } from "../orders.js";
import { ORDERS } from "./documents.js";

// The orders name one in 100 of these by an id that it does not have.
const BUYERS = 100_000;

const flows = (keyOf) => `flows:
  - {name: buyers, from: shop.buyers, sink: warehouse, to: {buyers: {key: [id], columns: {id: "${keyOf}('buyer', _id)", name: name}}}}
  - name: orders
    from: shop.bought
    sink: warehouse
    where: deleted_at == null
    to:
      orders:
        key: [id]
        columns:
          id: ${keyOf}('order', _id)
          buyer_id: {expr: "${keyOf}('buyer', customer.id)", references: buyers, on_missing: set_null}
          status: lower(status)
          placed_at: created_at
          total_cents: int(round(total * 100))
      order_items:
        parent: orders
        unnest: items
        key: [order_id, line_no]
        columns: {order_id: $parent.id, line_no: $index, sku: sku, qty: int(qty), unit_cents: int(round(price * 100))}
`;

/** Orders and their buyers with integer keys, beside the same with keys that need no look-up. */
export async function ids(stage, scaled) {
  const [orders, buyers] = [scaled(ORDERS), scaled(BUYERS)];
  const withBuyer = (nth) => ({ ...order(nth), customer: { id: `b${(nth * 7919) % buyers}` } });
  await fill(stage, "bought", orders, withBuyer);
  await fill(stage, "buyers", buyers, (nth) => ({ _id: `${nth % 100 === 0 ? "c" : "b"}${nth}`, name: `buyer ${nth}` }));
  const run = (keyOf) => stage.project(keyOf, { "flows/orders.yaml": flows(keyOf) })("run");
  const contenders = { ferryc: { command: run("id_of") }, "ferryc with `uuid_of`": { command: run("uuid_of") } };
  // The keys differ, so the rows are compared through them.
  const joined = `(SELECT name, placed_at, line_no, sku FROM orders
    LEFT JOIN buyers ON buyers.id = buyer_id LEFT JOIN order_items ON order_id = orders.id)`;
  return { records: orders + buyers, contenders, tables: [joined] };
}
