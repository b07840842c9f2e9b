# Each target starts from the files in seeds/NAME.
foreach name : ['control', 'git', 'journal', 'links', 'patterns', 'proxy', 'receipt', 'settings']
  executable('fuzz-' + name, name + '.c', dependencies: core_dep, link_args: '-fsanitize=fuzzer')
endforeach
