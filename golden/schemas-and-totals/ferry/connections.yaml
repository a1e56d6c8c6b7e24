connections:
  - {name: app, type: postgres, url: "${SOURCE_URL}"}
  - {name: warehouse, type: postgres, url: "${SINK_URL}"}
