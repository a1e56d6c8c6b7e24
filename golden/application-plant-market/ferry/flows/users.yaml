flows:
  - name: users
    from: market.users
    sink: warehouse
    where: {live: deletedAt == null}
    to:
      users:
        key: [id]
        columns:
          id: id_of('user', _id)
          handle: handle
          email: lower(trim(email))
          role: {expr: role, if_null: default}
          invited_by_id: {expr: "id_of('user', invitedBy)", references: users, on_missing: set_null}
          pinned_product_id: {expr: "id_of('product', pinned)", references: products, on_missing: set_null}
          created_at: createdAt::timestamp
      follows:
        parent: users
        unnest: array_distinct(following)
        key: [follower_id, followed_id]
        columns:
          follower_id: $parent.id
          followed_id: {expr: "id_of('user', $item)", references: users, on_missing: drop_row}
