cli_sources += files(
  'bundle_mount.c', 'deliver.c', 'delivery.c', 'delivery_mounts.c', 'destination.c', 'jobs.c',
  'pack.c', 'planted.c', 'recover.c', 'sources.c', 'staging.c', 'temporary.c', 'verify.c',
)
cli_deps += bundles_dep

executable(
  'cordon-archive', 'helper.c', dependencies: [archives_dep, fs_dep, launcher_dep],
  install: true, install_dir: helper_dir,
)
