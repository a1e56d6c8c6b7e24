flows:
  - name: teams
    from: club.teams
    sink: warehouse
    to:
      teams:
        key: [id]
        columns:
          id: id_of('team', _id)

  - name: members
    from: club.members
    sink: warehouse
    to:
      members:
        key: [id]
        columns:
          id: {expr: _id, if_null: default}
          coach: {expr: coach, references: members, on_missing: reject}
          team: {expr: "id_of('team', team)", references: teams, on_missing: set_null, nullable: false}
          untagged: id_of(_id)

  - name: rosters
    from:
      - {entity: club.teams, as: t, only: true}
      - {entity: club.members, as: m, join: {cardinality: many, keys: {team: t._id}}}
    sink: warehouse
    let:
      shout: upper($title)
      title: trim(name)
    to:
      rosters:
        join: [{entity: club.members, as: captain, keys: {_id: t._id + 1}}]
        columns:
          coach: m.coach
          size: sum(m)
