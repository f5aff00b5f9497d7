launcher_sources += files('cgroup.c', 'delegation.c', 'limits.c', 'rlimit.c', 'scope.c')
