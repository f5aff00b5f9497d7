constraints_sources += files('config.c', 'hooks.c', 'keys.c', 'mentions.c', 'names.c', 'notes.c', 'pointer.c')
