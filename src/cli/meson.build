# The tests and the fuzzer call these directly.
cli_parts = static_library(
  'parts',
  'one_liner/explain.c',
  'one_liner/parse.c',
  'one_liner/write.c',
  'output.c',
  'statistics.c',
  'sweep.c',
  include_directories: public_include,
  dependencies: jansson,
)

# Linked to the static library, so that an installed copy runs wherever it is put.
cli = executable(
  'cuwright',
  files(
    'bench.c',
    'bench_report.c',
    'commands.c',
    'doctor.c',
    'images.c',
    'inspect.c',
    'job.c',
    'main.c',
    'plan.c',
    'plugin.c',
    'queued_values.c',
    'run.c',
    'table.c',
  ),
  include_directories: public_include,
  link_with: [cli_parts, static_lib],
  dependencies: [jansson, libdl, libm],
  install: true,
)

install_man(
  configure_file(
    input: 'cuwright.1.in',
    output: 'cuwright.1',
    configuration: {'VERSION': meson.project_version()},
  ),
)
