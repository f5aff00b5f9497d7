cli_sources += files(
  'agents.c',
  'binds.c',
  'environment.c',
  'grants.c',
  'home.c',
  'maps.c',
  'reach.c',
  'sandbox.c',
  'toolchains.c',
)
