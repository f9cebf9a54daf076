# Linked to the static library, so that an installed copy runs wherever it is put.
cli = executable(
  'cuwright',
  files('doctor.c', 'images.c', 'inspect.c', 'main.c', 'output.c', 'resolve.c'),
  c_args: '-DCW_CLI_VERSION="@0@"'.format(meson.project_version()),
  include_directories: public_include,
  link_with: static_lib,
  dependencies: dependency('jansson'),
  install: true,
)
