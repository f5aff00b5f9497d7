cli_sources += files('doctor.c', 'net.c')
