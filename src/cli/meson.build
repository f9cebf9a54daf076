# Linked to the static library, so that an installed copy runs wherever it is put.
cli = executable(
  'cuwright',
  files('doctor.c', 'images.c', 'inspect.c', 'main.c', 'output.c', 'queued_values.c', 'table.c'),
  include_directories: public_include,
  link_with: static_lib,
  dependencies: dependency('jansson'),
  install: true,
)

install_man(
  configure_file(
    input: 'cuwright.1.in',
    output: 'cuwright.1',
    configuration: {'VERSION': meson.project_version()},
  ),
)
