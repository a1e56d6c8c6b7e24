# The fields and types that flows are compiled against. `ferryc discover` writes this file: commit it.
# You may add a field or widen a type.
lock_version: 1
listed:
  files:
    - birds
entities:
  files.birds:
    key: []
    fields:
      grams: int32
      ring: int32
      species: utf8
