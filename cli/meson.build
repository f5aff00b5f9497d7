# What a mount's server needs, in the main program and in helpers alike.
cli_mount_deps = [base_dep, constraints_dep, fs_dep, launcher_dep]
cli_mount_dep = declare_dependency(
  link_with: static_library('cli-mount', 'mount.c', dependencies: cli_mount_deps),
  dependencies: cli_mount_deps,
)

# Options and their sources, which the tests and the fuzzers link too.
cli_options_dep = declare_dependency(
  link_with: static_library(
    'cli-options',
    files(
      'config/config.c', 'config/file.c', 'config/option_table.c', 'config/options.c',
      'config/values.c', 'host_path.c',
    ),
    dependencies: [constraints_dep, launcher_dep, inih],
  ),
  dependencies: [constraints_dep, launcher_dep, inih],
)

cli_deps = [cli_mount_dep, cli_options_dep]
cli_sources = files(
  'audit_log.c', 'command.c', 'help.c', 'main.c', 'policies.c', 'workspace.c',
  'commands/audit.c', 'commands/checks.c', 'commands/doctor.c', 'commands/explain.c',
  'commands/features.c', 'commands/mount.c', 'commands/mount_control.c', 'commands/run.c', 'commands/umount.c',
  'plan/announce.c', 'plan/mounts.c', 'plan/plan.c', 'plan/policies.c', 'plan/print.c',
  'supervisor/host_engine.c', 'supervisor/server_process.c', 'supervisor/signals.c',
  'supervisor/supervisor.c',
)

# Each appends to cli_sources and cli_deps, and may build helper programs.
foreach part : ['git', 'sandbox', 'bundles', 's3', 's3mount', 'net', 'labs']
  subdir(part)
endforeach

cordon = executable(
  'cordon', cli_sources, dependencies: cli_deps, install: true,
)
