suites += {
  'cli': files(
    '../driver/common.c',
    'command.c',
    'help.c',
    'jobs.c',
    'parts.c',
    'run.c',
    'table.c',
  ),
}

cli_plugin = shared_module(
  'plugin',
  'plugin.c',
  name_prefix: '',
  include_directories: public_include,
  dependencies: [cuda_headers, libdl],
)
