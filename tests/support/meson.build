criterion = dependency('criterion', include_type: 'system')

harness_lib = static_library(
  'harness', files('children.c', 'processes.c', 'scratch.c'),
  dependencies: [base_dep, criterion],
)
test_dep = declare_dependency(link_with: harness_lib, dependencies: [base_dep, criterion])

# Static, so that it also runs in a bare container image.
executable('probe', 'probe.c', link_args: '-static', pie: false, override_options: ['b_sanitize=none'])

configure_file(input: 'install-from-clone', output: 'install-from-clone', copy: true)

subdir('model')
