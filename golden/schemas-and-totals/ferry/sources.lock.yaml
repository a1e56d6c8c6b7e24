# The fields and types that flows are compiled against. `ferryc discover` writes this file: commit it.
# You may add a field or widen a type.
lock_version: 1
listed:
  app:
    - boats
    - stays
    - wrecks
entities:
  app.boats:
    relation: {name: boats}
    includes: [wrecks]
    key: [id]
    fields:
      id: {type: int32, nullable: false}
      name: {type: utf8, nullable: false}
      built: utf8
      metres: decimal
  app.stays:
    relation: {name: stays}
    key: [id]
    fields:
      id: {type: int32, nullable: false}
      boat: int32
      arrived: {type: date, nullable: false}
      departed: {type: date, nullable: false}
      nightly: int32
      paid: bool
