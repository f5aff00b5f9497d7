executable(
  'test-model', files('protection.c', 'races.c', 'workspace.c'),
  dependencies: [model_dep, threads],
)
