executable(
  'test-git',
  files('hooks.c', 'named.c', 'outside.c', 'parser.c', 'pointers.c', 'settings.c', 'support.c', 'workflows.c'),
  dependencies: [test_dep, constraints_dep],
)
