flows:
  - name: birds
    from: files.birds
    sink: warehouse
    to:
      birds: {columns: {ring: ring, grams: grams}}
      sightings: {columns: {ring: ring, species: species}}
