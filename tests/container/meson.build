executable('test-container', files('containers.c', 'named.c'), dependencies: test_dep)
configure_file(input: 'with-engine', output: 'with-engine', copy: true)
