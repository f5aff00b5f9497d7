project(
  'cordon', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'werror=true', 'b_pie=true'],
)

cc = meson.get_compiler('c')
fs = import('fs')
root = include_directories('.')
helper_dir = get_option('libexecdir') / 'cordon'

add_project_arguments(
  '-D_GNU_SOURCE', '-DCORDON_VERSION="@0@"'.format(meson.project_version()),
  '-Wformat=2', '-Wimplicit-fallthrough', '-Wmissing-prototypes', '-Wpointer-arith', '-Wshadow',
  '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings', '-Wno-missing-field-initializers',
  '-fstack-protector-strong', '-fstack-clash-protection',
  cc.get_supported_arguments('-fcf-protection'),
  language: 'c',
)
# Fortify needs the optimiser, and hides accesses from the sanitizers.
if get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: 'c')

threads = dependency('threads')
jansson = dependency('jansson')
libfuse = dependency('fuse3', version: '>= 3.14', include_type: 'system')
libseccomp = dependency('libseccomp')
# Only helper programs link these, as loading them would double the time of a launch.
libarchive = dependency('libarchive')
libcrypto = dependency('libcrypto')
libssl = dependency('libssl', version: '>= 3.0')
libevent = dependency('libevent_core', version: '>= 2.1')
libnghttp2 = dependency('libnghttp2')
http_parser = cc.find_library('http_parser', has_headers: 'http_parser.h')
libpcre2 = dependency('libpcre2-8')
sqlite = dependency('sqlite3')
libcurl = dependency('libcurl', version: '>=7.80')
expat = dependency('expat')

# Each folder builds a static library from NAME_sources, and declares NAME_dep for its users.
foreach folder : [
  'base', 'constraints', 'fs', 'net', 'launcher', 'bundles', 's3', 'sandbox', 'api', 'cli', 'packaging', 'templates',
]
  subdir(folder)
endforeach

if get_option('tests')
  subdir('tests')
endif
