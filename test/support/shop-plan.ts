import { connectors } from "../../runtime/sources/registry.js";
import { compile } from "../../compiler/compile.js";

export const SHOP = {
  "ferry.yaml": "version: 1\nname: shop\n",
  "connections.yaml": `connections:
  - {name: docs, type: file, path: ../exports}
  - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}
`,
  "sources.lock.yaml": `lock_version: 1
entities:
  docs.orders:
    key: [_id]
    fields:
      _id: int32
      buyer: struct
      buyer.id: utf8
      buyer.name: utf8
      items: list(struct)
      items.qty: int32
      state: utf8
      total: decimal
`,
  "flows/main.yaml": `flows:
  - name: orders
    from: docs.orders
    sink: warehouse
    where: state != 'void'
    to:
      orders:
        key: [id]
        indexes: [[state]]
        columns:
          id: _id
          state: lower(state)
          cents: {expr: int(total * 100), type: int32, allow_lossy: true}
          buyer: buyer
      lines:
        parent: orders
        unnest: items
        key: [order_id, n]
        columns: {order_id: $parent.id, n: $index, state: $parent.state, qty: qty}
  - {name: report, from: warehouse.orders, sink: warehouse, to: {report: {columns: {who: buyer.name}}}}
`,
};

/** The plan of the small shop above, after each pair of `edits` has replaced its first text by its second. */
export function shopPlan(...edits) {
  return editedPlan(SHOP, edits);
}

export function editedPlan(project, edits) {
  const edited = (text, [from, to, ...rest]) =>
    from
      ? edited(
          text.replace(from, () => to),
          rest,
        )
      : text;
  const files = new Map(Object.entries(project).map(([path, text]) => [path, edited(text, edits)]));
  const { plan, diagnostics } = compile(files, { connectors: connectors() });
  if (!plan) throw new Error(diagnostics.map((diagnostic) => diagnostic.message).join("\n"));
  return plan;
}
