# The sandbox's first process. It is embedded in the program, and links to libc alone so that it
# starts at once and needs nothing else exposed.
init = executable('beneath-init',
  'main.c', 'confine.c', 'socketcall.c', 'streams.c', 'tunnel.c',
  include_directories: include_directories('../..'),
  link_args: '-s',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)

init_source = custom_target('init-image.c',
  input: init,
  output: 'init-image.c',
  command: [
    'sh', '-c',
    '"$0" "$1" "$2" && echo "const unsigned long $1_size = sizeof $1 - 1;"',
    find_program('../embed'), 'bn_init_image', '@INPUT@',
  ],
  capture: true,
)
