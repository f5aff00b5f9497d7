fs_sources = files(
  'directory.c',
  'front/answers.c',
  'front/attributes.c',
  'front/changes.c',
  'front/directories.c',
  'front/files.c',
  'front/handles.c',
  'front/identity.c',
  'front/names.c',
  'front/nodes.c',
  'front/notices.c',
  'front/prewarm.c',
  'front/snapshots.c',
  'front/target.c',
  'front/watches.c',
  'front/workers.c',
  'server.c',
)
subdir('guard')
subdir('visit')

fs_needs = [constraints_dep, libfuse, threads]
fs_dep = declare_dependency(
  link_with: static_library('fs', fs_sources, dependencies: fs_needs, c_args: '-DFUSE_USE_VERSION=35'),
  dependencies: fs_needs,
)
