foreach name : [
  'test_caller',
  'test_check_classify',
  'test_check_input',
  'test_export',
  'test_history_log',
  'test_map',
  'test_network',
  'test_patterns',
  'test_receipt',
  'test_redact',
  'test_settings',
]
  test(name, executable(name, name + '.c', dependencies: core_dep), protocol: 'tap')
endforeach
