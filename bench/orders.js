import { Decimal128, ObjectId } from "mongodb";

// The same documents on every machine: each number is a hash of the order's number and a salt.
function pick(order, salt, range) {
  const mixed = Math.imul(order ^ Math.imul(salt + 1, 0x9e3779b1), 0x85ebca6b);
  return (Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> 8) % range;
}

// Parsing a Decimal128 is slower than all the rest of making an order.
const amounts = [];
const amount = (cents) => (amounts[cents] ??= new Decimal128((cents / 100).toFixed(2)));

/** An order of 0 to 6 items. One in 50 is deleted, and one in `badOneIn` has a quantity that is no number. */
export function order(nth, badOneIn = 1000) {
  const items = Array.from({ length: pick(nth, 0, 7) }, (_, line) => ({
    sku: `P-${pick(nth, 10 + line, 5000)}`,
    qty: 1 + pick(nth, 20 + line, 5),
    cents: 100 + pick(nth, 30 + line, 9900),
  }));
  const cents = items.reduce((total, item) => total + item.qty * item.cents, 0);
  if (pick(nth, 1, badOneIn) === 0) items.push({ sku: "P-0", qty: "some", cents: 100 });
  const buyer = pick(nth, 2, 100_000);
  return {
    _id: new ObjectId(nth.toString(16).padStart(24, "0")),
    status: ["New", "PACKED", "Delivered"][pick(nth, 3, 3)],
    customer: { id: `b${buyer}`, email: `buyer${buyer}@example.org` },
    total: amount(cents),
    created_at: new Date(Date.UTC(2026, 0, 1, 0, 0, nth)),
    note: `call ${pick(nth, 4, 1000)} on arrival, and ring twice`,
    items: items.map(({ sku, qty, cents: price }) => ({ sku, qty, price: amount(price) })),
    ...(pick(nth, 5, 50) === 0 ? { deleted_at: new Date(Date.UTC(2026, 6, 1)) } : {}),
  };
}

export function* batches(count, make) {
  for (let start = 0; start < count; start += 5000) {
    yield Array.from({ length: Math.min(5000, count - start) }, (_, nth) => make(start + nth));
  }
}

/** Fills a collection, unless an earlier workload has put as many there. */
export async function fill(stage, name, count, make) {
  const collection = stage.shop.collection(name);
  if ((await collection.countDocuments()) === count) return;
  await collection.drop();
  // The next batch is made while the server takes this one.
  let inserting;
  for (const batch of batches(count, make)) {
    await inserting;
    inserting = collection.insertMany(batch);
  }
  await inserting;
}

export const ORDER_TABLES = ["orders", "order_items"];

export function ordersFlow(from, mode = "insert") {
  const text = `flows:
  - name: orders
    from: ${from}
    sink: warehouse
    mode: ${mode}
    where: deleted_at == null
    to:
      orders:
        key: [id]
        columns:
          id: _id
          customer_id: customer.id
          status: lower(status)
          placed_at: created_at
          total_cents: int(round(total * 100))
      order_items:
        parent: orders
        unnest: items
        key: [order_id, line_no]
        columns:
          order_id: $parent.id
          line_no: $index
          sku: sku
          qty: int(qty)
          unit_cents: int(round(price * 100))
`;
  return { "flows/orders.yaml": text };
}
