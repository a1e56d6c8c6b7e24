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
          mistagged: {expr: "id_of('teams', team)", references: teams, on_missing: set_null}
          unnumbered: {expr: team, references: teams}

  - name: people
    from: club.members
    sink: warehouse
    to:
      contacts: {shared: true, key: [id], columns: {id: _id, coach: coach}}
      payers: {shared: true, key: [id], columns: {id: "id_of('person', _id)"}}

  - name: offices
    from: club.teams
    sink: warehouse
    to:
      contacts: {shared: true, key: [id], columns: {id: _id}}
      payers: {shared: true, key: [id], columns: {id: "id_of('office', _id)"}}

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
        key: [id]
        columns: {id: $key, team: team}
