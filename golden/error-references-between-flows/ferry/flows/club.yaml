flows:
  - name: teams
    from: club.teams
    sink: warehouse
    to:
      teams:
        key: [id]
        columns:
          id: id_of('team', _id)
          name: {expr: name, on_delete: cascade}

  - name: fans
    from: club.members
    sink: warehouse
    to:
      fans:
        columns:
          team: {expr: coach, references: teams}
          rival: {expr: "id_of('team', team)", references: teams, nullable: false, on_delete: set_null}

  - name: people
    from: club.members
    sink: warehouse
    to:
      contacts: {shared: true, key: [id], columns: {id: _id, coach: coach}}

  - name: offices
    from: club.teams
    sink: warehouse
    to:
      contacts: {shared: true, key: [id], columns: {id: _id}}

  - name: members
    from: club.members
    sink: warehouse
    to:
      members:
        key: [id]
        columns:
          id: _id
          coach: {expr: coach, references: members, on_missing: drop_row}
      badges:
        parent: members
        columns: {team: team}
