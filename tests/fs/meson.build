executable('test-fs', files('disk.c', 'faults.c', 'host.c', 'idle.c'), dependencies: test_dep)
