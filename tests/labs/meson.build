executable(
  'test-labs',
  files(
    '../named/support.c',
    '../s3/support.c',
    'api_waits.c',
    'browser.c',
    'class.c',
    'dotnet.c',
    'jupyter.c',
    'silent_tools.c',
    'tools.c',
  ),
  dependencies: test_dep,
)
