flows:
  - name: orders
    from: market.orders
    sink: warehouse
    to:
      orders:
        key: [id]
        columns:
          id: id_of('order', _id)
          number: number
          buyer_id: {expr: "id_of('user', buyer)", references: users, on_missing: set_null}
          items_count: sum(items[*].qty)
      order_items:
        parent: orders
        unnest: items
        join: [{entity: market.products, as: p, keys: {_id: product}}]
        key: [id]
        columns:
          id: id_of('order item', $key)
          order_id: $parent.id
          product_id: {expr: "id_of('product', product)", references: products, on_missing: set_null}
          title: p.title
          quantity: qty
