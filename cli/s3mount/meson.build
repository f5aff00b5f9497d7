cli_sources += files('handover.c', 'mount.c')

executable(
  'cordon-s3-mount', files('handover.c', 'main.c'), s3_session_sources,
  dependencies: [s3_dep, fs_dep, launcher_dep],
  install: true, install_dir: helper_dir,
)
