# The fields and types that flows are compiled against. `ferryc discover` writes this file: commit it.
# You may add a field or widen a type.
lock_version: 1
listed:
  app:
    - dogs
    - owners
    - walks
entities:
  app.dogs:
    relation: {name: dogs}
    key: [id]
    fields:
      id: {type: int32, nullable: false}
      chip: utf8
      owner: int32
      breed: utf8
      weight: utf8
      tricks: list(utf8)
  app.owners:
    relation: {name: owners}
    key: [id]
    fields:
      id: {type: int32, nullable: false}
      name: {type: utf8, nullable: false}
  app.walks:
    relation: {name: walks}
    key: []
    fields:
      dog: int32
      minutes: int32
