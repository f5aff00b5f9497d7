executable(
  'test-constraints',
  files('door.c', 'gitignore.c', 'links.c', 'paths.c', 'policy.c', 'support.c'),
  dependencies: [test_dep, constraints_dep],
)
