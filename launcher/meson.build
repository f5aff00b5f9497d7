# libseccomp runs at build time only: a launch loads finished filters.
syscall_filters = custom_target(
  output: 'syscall_filters.c',
  command: executable('compile-syscall-rules', 'syscall_rules.c', dependencies: libseccomp,
                      include_directories: root),
  capture: true,
)

launcher_sources = files(
  'confine.c',
  'fusermount.c',
  'jail/command.c',
  'jail/engine.c',
  'jail/execs.c',
  'jail/init.c',
  'jail/layout.c',
  'jail/namespaces.c',
  'jail/process_tree.c',
  'jail/root.c',
  'jail/terminal.c',
  'landlock.c',
  'privileges.c',
  'tool.c',
)
launcher_sources += syscall_filters

foreach part : ['net', 'container', 'limits', 'named']
  subdir(part)
endforeach

launcher_needs = [base_dep, constraints_dep]
launcher_dep = declare_dependency(
  link_with: static_library('launcher', launcher_sources, dependencies: launcher_needs),
  dependencies: launcher_needs,
)
