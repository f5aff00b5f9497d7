cli_sources += files('call.c', 'command_sync.c', 'journals.c', 'remote.c', 'walk.c')
cli_deps += s3_url_dep

s3_session_sources = files('session.c')

executable(
  'cordon-s3',
  files(
    'helper/early.c', 'helper/hash.c', 'helper/main.c', 'helper/objects.c', 'helper/outputs.c',
    'helper/recover.c', 'helper/sync.c', 'walk.c',
  ),
  s3_session_sources,
  dependencies: [s3_dep, bundles_dep, launcher_dep],
  install: true, install_dir: helper_dir,
)
