runtime:
  state: {backend: postgres, connection: warehouse}
  on_error: dead_letter
  max_errors: 10
