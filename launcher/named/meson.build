launcher_sources += files('control.c', 'log.c', 'record.c', 'registry.c', 'words.c')
