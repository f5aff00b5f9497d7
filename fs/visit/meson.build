fs_sources += files('protocol.c', 'serve.c', 'threads.c')
