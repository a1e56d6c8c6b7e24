import { editedPlan, SHOP } from "./shop-plan.js";

/** A project with references, `let:`, a target's join, a shared table and a second schema. */
export const GUILD = {
  ...SHOP,
  "sources.lock.yaml": `lock_version: 1
entities:
  docs.members:
    key: [_id]
    fields: {_id: int32, name: utf8, mentor: int32, active: bool}
  docs.guests:
    key: [_id]
    fields: {_id: int32, name: utf8}
  docs.tools:
    key: [_id]
    fields: {_id: int32, code: utf8, owner-id: int32, fee: int32}
  docs.loans:
    key: [_id]
    fields: {_id: int32, member: int32, days: int32, rate: decimal, items: list(struct), items.code: utf8}
`,
  "flows/main.yaml": `flows:
  - name: members
    from: [{entity: docs.members}, {entity: docs.tools, as: owned, join: {cardinality: many, keys: {owner-id: members._id}}}]
    sink: warehouse
    to:
      members:
        key: [id]
        where: active
        columns:
          id: id_of('member', _id)
          mentor_id: {expr: "id_of('member', mentor)", references: members, on_missing: set_null}
          fees: sum(owned.fee)
      people: {shared: true, key: [id], columns: {id: "uuid_of('member', _id)", name: {expr: name, nullable: false}, kind: "'member'"}}
  - name: visitors
    from: docs.guests
    sink: warehouse
    to:
      people: {shared: true, key: [id], columns: {id: "uuid_of('guest', _id)", name: trim(name), kind: "'guest'"}}
  - name: loans
    from: docs.loans
    sink: warehouse
    let: {weeks: days / 7, price: $weeks * rate, late: days > 30}
    to:
      loans:
        schema: desk
        key: [id]
        columns:
          id: _id
          member_id: {expr: "id_of('member', member)", references: members, on_missing: drop_row}
          price: $price
          note: "'$price'"
          rate: {expr: rate, type: int32, allow_lossy: true}
          days: {expr: days, default: 1}
      items:
        parent: loans
        unnest: items
        where: not $late
        join: [{entity: docs.tools, as: tool, keys: {code: lower(code)}}]
        key: [loan_id, n]
        columns: {loan_id: $parent.id, n: $index, fee: tool.fee}
      stamps: {columns: {loan: _id}}
  - {name: takings, from: warehouse.desk.loans, sink: warehouse, to: {takings: {columns: {price: price}}}}
`,
};

/** Its plan, after each pair of `edits` has replaced its first text by its second. */
export function guildPlan(...edits) {
  return editedPlan(GUILD, edits);
}
