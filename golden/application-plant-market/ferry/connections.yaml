connections:
  - {name: market, type: file, path: ../exports}
  - {name: warehouse, type: postgres, url: "${SINK_URL}"}
