# yaml-language-server: $schema=../schemas/flows.schema.json
flows:
  - name: field_trips
    from: source.Field Trips
    sink: warehouse
    # A field that the lock lacks rejects its record. Run `ferryc discover`, and give it a column.
    new_fields: reject
    to:
      field_trips:
        key: [_id]
        columns:
          # It mixes 1 number (such as 1) and 1 string (such as "two"), so it is made text.
          _id: string(_id)
          field: '""'
          a_b: "\"a: #b\n\""
          box_xmin: box.xmin
          # Only empty objects were seen, so it is JSON.
          e: e
          id: id
          key: '"key"'
          # It mixes 1 number (such as 1) and 1 string (such as "x"), so it is JSON.
          # For one type, with null for what does not fit, write:
          # mix: try(decimal(mix))
          mix: {expr: mix, type: json}
          # No value was seen, so it is JSON.
          none: none
          # Kept as JSON: a flow cannot name one of its fields.
          odd: odd
          # The name `page_count` is taken.
          page_count_2: pageCount
          page_count: page_count
          "true": '"true"'
          # Tells an empty array from none.
          has_unseen: type_of(unseen) == 'array'
          # The name `xmin` is taken.
          xmin_2: xmin

      field_trips_grid:
        parent: field_trips
        unnest: grid
        key: [field_trips_id, position]
        columns:
          field_trips_id: $parent._id
          position: $index

      field_trips_grid_items:
        parent: field_trips_grid
        unnest: $item
        key: [field_trips_id, grid_position, position]
        columns:
          field_trips_id: $parent.field_trips_id
          grid_position: $parent.position
          position: $index
          value: $item

      # The name `field_trips_stops` is taken.
      field_trips_stops_2:
        parent: field_trips
        unnest: stops
        key: [field_trips_id, position_2]
        columns:
          field_trips_id: $parent._id
          # The name `position` is taken.
          position_2: $index
          at_lat: at.lat
          position: position

      field_trips_stops_2_tags:
        parent: field_trips_stops_2
        unnest: tags
        key: [field_trips_id, stops_position, position]
        columns:
          field_trips_id: $parent.field_trips_id
          stops_position: $parent.position_2
          position: $index
          value: $item

      field_trips_unseen:
        parent: field_trips
        unnest: unseen
        key: [field_trips_id, position]
        columns:
          field_trips_id: $parent._id
          position: $index
          # No value was seen, so it is JSON.
          value: $item
