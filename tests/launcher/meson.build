executable(
  'test-launcher',
  files(
    'agents.c', 'bad_input.c', 'confine.c', 'files.c', 'fixtures.c', 'grants.c', 'installs.c',
    'lifetime.c', 'maps.c', 'network.c', 'privileges.c', 'reach.c', 'terminal.c', 'toolchains.c',
  ),
  dependencies: [test_dep, launcher_dep, cli_reach_dep],
)
executable('syscall-probe', 'syscall_probe.c', override_options: ['b_sanitize=none'])
