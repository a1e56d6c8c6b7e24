runtime:
  on_error: dead_letter
  max_errors: 10
  follow: {reload: [app.walks]}
