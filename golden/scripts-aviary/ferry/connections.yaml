connections:
  - {name: files, type: file, path: ../exports}
  - {name: warehouse, type: postgres, url: "${SINK_URL}"}
