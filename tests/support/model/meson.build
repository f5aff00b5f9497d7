model_lib = static_library('model', files('apply.c', 'choose.c', 'compare.c'), dependencies: test_dep)
model_dep = declare_dependency(link_with: model_lib, dependencies: test_dep)
