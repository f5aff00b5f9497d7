executable('test-base', files('base.c'), dependencies: test_dep)
