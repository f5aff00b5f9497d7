executable('test-root', files('root.c'), dependencies: test_dep)
