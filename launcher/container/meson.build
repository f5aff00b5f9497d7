launcher_sources += files(
  'arguments.c',
  'attendant.c',
  'client.c',
  'engine.c',
  'home.c',
  'pipes.c',
  'setup.c',
  'stage.c',
)
subdir('init')
