flows:
  - name: dogs
    from:
      - {entity: app.dogs, as: dog}
      - {entity: app.owners, as: o, join: {cardinality: one, keys: {id: dog.owner}}}
    sink: warehouse
    to:
      # Its key is not the source's, so its rows get an origin.
      dogs:
        key: [chip]
        columns:
          chip: upper(chip)
          owner: o.name
          breed: {expr: breed, references: breeds}
          kilos: int(weight)
      # `dog_id` copies the source's key, which serves as the origin.
      tricks:
        unnest: tricks
        key: [dog_id, n]
        columns: {dog_id: $record.id, n: $index, trick: $item}
      breeds:
        distinct: true
        key: [name]
        columns: {name: breed}

  - name: big_dogs
    from: warehouse.dogs
    sink: warehouse
    where: kilos > 20
    to:
      big_dogs: {key: [chip], columns: {chip: chip}}

  - name: walks
    from: app.walks
    sink: warehouse
    to:
      walks: {columns: "*"}
