launcher_sources += files(
  'address.c',
  'allowlist.c',
  'connection.c',
  'factory.c',
  'flow.c',
  'loop.c',
  'proxy.c',
  'relay.c',
  'request.c',
  'resolver.c',
  'upstream.c',
)
