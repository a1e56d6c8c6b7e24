# The fields and types that flows are compiled against. `ferryc discover` writes this file: commit it.
# You may add a field or widen a type.
lock_version: 1
listed:
  market:
    - orders
    - products
    - questions
    - reviews
    - users
entities:
  market.orders:
    key: [_id]
    fields:
      _id: utf8
      buyer: {type: json, kinds: [objectid, string]}
      items: list(struct)
      items.product: utf8
      items.qty: int32
      number: utf8
  market.products:
    key: [_id]
    fields:
      _id: utf8
      photos: list(utf8)
      price: decimal
      seller: utf8
      title: utf8
  market.questions:
    key: [_id]
    fields:
      _id: utf8
      body: utf8
      product: utf8
      replyTo: utf8
      user: utf8
  market.reviews:
    key: [_id]
    fields:
      _id: utf8
      author: utf8
      product: utf8
      stars: int32
      text: utf8
  market.users:
    key: [_id]
    fields:
      _id: utf8
      createdAt: timestamp(UTC)
      deletedAt: timestamp(UTC)
      email: utf8
      following: list(utf8)
      handle: utf8
      invitedBy: utf8
      pinned: utf8
      role: utf8
