cli_sources += files(
  'definition.c', 'exec.c', 'get.c', 'keeper.c', 'lab.c', 'logs.c', 'ls.c', 'ps.c',
  'put.c', 'requests.c', 'rm.c', 'standin.c', 'start.c', 'stop.c', 'streams.c', 'transfer.c', 'tree.c', 'ttl.c', 'visitor.c',
)
