executable('test-limits', files('cgroups.c', 'plain.c'), dependencies: test_dep)
