# Everything that `meson install` puts beside the program.
bindir = get_option('prefix') / get_option('bindir')
datadir = get_option('datadir')

install_data('../../mount.conf', install_dir: datadir / 'beneath')
meson.add_install_script('first-settings',
  files('../../mount.conf'), get_option('prefix') / get_option('sysconfdir') / 'beneath')

install_symlink('mount.fuse.beneath',
  pointing_to: bindir / 'beneath', install_dir: get_option('sbindir'))

configure_file(
  input: 'beneath@.service.in',
  output: 'beneath@.service',
  configuration: {'bindir': bindir},
  install_dir: 'lib/systemd/user',
)

install_data('completion.bash',
  rename: 'beneath', install_dir: datadir / 'bash-completion/completions')
install_data('completion.fish',
  rename: 'beneath.fish', install_dir: datadir / 'fish/vendor_completions.d')
# Debian's zsh looks for the second name under /usr, and for the first under /usr/local.
zsh_dir = get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'
install_data('completion.zsh', rename: '_beneath', install_dir: datadir / 'zsh' / zsh_dir)

scdoc = find_program('scdoc', required: get_option('man'))
pages = [
  'beneath.1', 'beneath-check.1', 'beneath-export.1',
  'beneath-draft.5', 'beneath-json.5', 'beneath-mount.conf.5',
]
foreach page : scdoc.found() ? pages : []
  custom_target(page,
    input: '../../docs/man' / page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
