cli_sources += files(
  'agent_state.c',
  'agent_table.c',
  'agents.c',
  'binds.c',
  'environment.c',
  'grants.c',
  'home.c',
  'maps.c',
  'sandbox.c',
  'toolchains.c',
)

# Apart, for its test and its fuzzer.
cli_reach_dep = declare_dependency(
  link_with: static_library('cli-reach', 'reach.c', dependencies: base_dep),
  dependencies: base_dep,
)
cli_deps += cli_reach_dep
