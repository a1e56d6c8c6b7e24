lock_version: 1
entities:
  club.members:
    key: [_id]
    fields:
      _id: utf8
      coach: utf8
      team: int32
  club.teams:
    key: [_id]
    fields:
      _id: int32
      name: utf8
