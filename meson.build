project('beneath', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DFUSE_USE_VERSION=312',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-DBN_VERSION="@0@"'.format(meson.project_version()),
  '-DBN_SYSCONFDIR="@0@"'.format(get_option('prefix') / get_option('sysconfdir')),
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla',
    '-fstack-protector-strong',
  ),
  language: 'c',
)

deps = [
  dependency('fuse3', version: '>=3.14', include_type: 'system'),
  dependency('gio-2.0', version: '>=2.74', include_type: 'system'),
  dependency('glib-2.0', version: '>=2.74', include_type: 'system'),
  dependency('json-glib-1.0', include_type: 'system'),
  # Loaded at its first use; see fs/host/libgit2.h.
  dependency('libgit2', version: '>=1.5', include_type: 'system').partial_dependency(
    compile_args: true, includes: true),
  dependency('libseccomp', include_type: 'system'),
  dependency('libxxhash', include_type: 'system').partial_dependency(compile_args: true),
  dependency('threads'),
  dependency('zlib', include_type: 'system'),
]

# The built-in defaults are mount.conf itself.
defaults_source = custom_target('default-settings.c',
  input: 'mount.conf',
  output: 'default-settings.c',
  command: [find_program('tools/embed'), 'bn_default_settings', '@INPUT@'],
  capture: true,
)

fetch_source = custom_target('fetch-script.c',
  input: 'fs/sandbox/fetch.cjs',
  output: 'fetch-script.c',
  command: [find_program('tools/embed'), 'bn_fetch_script', '@INPUT@'],
  capture: true,
)

subdir('fs')
subdir('tools/check')
subdir('tools/cli')
subdir('tools/init')

core = static_library('beneath',
  fs_sources,
  check_sources,
  defaults_source,
  fetch_source,
  init_source,
  c_args: get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : [],
  dependencies: deps,
)
if get_option('b_sanitize').contains('thread')
  subdir('tests/tsan')
  deps += tsan_dep
endif
core_dep = declare_dependency(
  link_with: core, dependencies: deps, include_directories: include_directories('.'))

beneath = executable('beneath',
  cli_sources,
  dependencies: core_dep,
  install: true,
)

# For tools/bench, which looks for it beside the program.
subdir('tools/benchmark/floor')
executable('bench-floor', floor_sources, dependencies: core_dep)

subdir('tests/unit')
subdir('tools/install')
if get_option('fuzzers')
  subdir('tests/fuzz')
endif
