flows:
  - name: products
    from: market.products
    sink: warehouse
    to:
      products:
        key: [id]
        columns:
          id: id_of('product', _id)
          seller_id: {expr: "id_of('user', seller)", references: users, on_missing: drop_row}
          title: title
          price: {expr: price, type: "numeric(8,2)", exact: true}
      photos:
        parent: products
        unnest: photos
        key: [product_id, position]
        columns: {product_id: $parent.id, position: $index, file: $item}
