connections:
  - {name: club, type: file, path: ../exports}
  - {name: warehouse, type: postgres, url: "${SINK_URL}"}
