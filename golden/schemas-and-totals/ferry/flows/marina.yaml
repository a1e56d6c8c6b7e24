flows:
  - name: boats
    from:
      - {entity: app.boats, as: b, only: true}
      - {entity: app.stays, as: s, join: {cardinality: many, keys: {boat: b.id}}}
    sink: warehouse
    let:
      name: trim(name)
    to:
      boats:
        schema: harbour
        key: [id]
        columns:
          id: id
          name: $name
          built: try(int(built))
          metres: {expr: metres, type: "numeric(4,1)", exact: true}
          stays: count(s)
          takings: sum(s.nightly * date_diff(s.departed, s.arrived, 'day'))
          settled: all(s.paid)
          label: object('name', $name, 'berth', id)

  - name: invoices
    from: app.stays
    sink: warehouse
    to:
      invoices:
        schema: billing
        key: [id]
        columns:
          id: id
          boat_id: {expr: boat, references: harbour.boats, on_missing: reject, on_delete: cascade}
          due: date_add(departed, 1, 'month')
          nightly: {expr: nightly, if_null: default, default: 25}
