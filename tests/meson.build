# Each area builds test-AREA with test_dep. Any other program built here is on the tests' PATH.
subdir('support')

foreach area : [
  'base', 'constraints', 'fs', 'git', 'launcher', 'root', 'cli', 'bundles', 's3', 's3mount', 'labs', 'net',
  'container', 'limits', 'model', 'faults', 'install', 'fuzz',
]
  if fs.exists(area / 'meson.build')
    subdir(area)
  endif
endforeach
