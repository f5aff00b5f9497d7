executable(
  'test-bundles',
  files(
    'archives.c', 'bad_archives.c', 'cache.c', 'formats.c', 'mounts.c', 'names.c', 'outputs.c',
    'pack.c', 'property.c', 'recover.c', 'state.c', 'stored.c', 'verify.c',
  ),
  dependencies: [test_dep, bundles_dep, libarchive],
)
