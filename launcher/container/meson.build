launcher_sources += files(
  'arguments.c',
  'attendant.c',
  'client.c',
  'engine.c',
  'home.c',
  'setup.c',
  'stage.c',
  'streams.c',
)
subdir('init')
