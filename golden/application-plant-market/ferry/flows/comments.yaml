flows:
  - name: reviews
    from: market.reviews
    sink: warehouse
    to:
      comments:
        shared: true
        key: [id]
        columns:
          id: id_of('comment', _id)
          product_id: {expr: "id_of('product', product)", references: products, on_missing: drop_row}
          author_id: {expr: "id_of('user', author)", references: users, on_missing: set_null}
          parent_id: {expr: "null", type: bigint}
          stars: stars
          body: without_nul(text)

  - name: questions
    from: market.questions
    sink: warehouse
    to:
      comments:
        shared: true
        key: [id]
        columns:
          id: id_of('comment', _id)
          product_id: {expr: "id_of('product', product)", references: products, on_missing: drop_row}
          author_id: {expr: "id_of('user', user)", references: users, on_missing: set_null}
          parent_id: {expr: "id_of('comment', replyTo)", references: comments, on_missing: drop_row}
          stars: {expr: "null", type: integer}
          body: body
