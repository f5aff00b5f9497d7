cli_sources += files('net.c')
