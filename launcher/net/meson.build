launcher_sources += files('factory.c')
