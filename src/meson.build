sources = []
foreach folder : ['base', 'names', 'image', 'ptx', 'driver', 'module', 'graph', 'plan', 'view', 'exec']
  subdir(folder)
endforeach

private_include = include_directories('.')
library_deps = [
  threads,
  libdl,
  dependency('libelf'),
  dependency('liblz4'),
  dependency('libzstd'),
  cc.find_library('iberty', static: true),
]

version_script = meson.current_source_dir() / 'cuwright.map'
libraries = both_libraries(
  'cuwright',
  sources,
  include_directories: [public_include, private_include],
  dependencies: library_deps + cuda_headers,
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,--version-script=' + version_script],
  link_depends: version_script,
  version: meson.project_version(),
  install: true,
)

cuwright_dep = declare_dependency(include_directories: public_include, link_with: libraries)
meson.override_dependency('cuwright', cuwright_dep)

# For tests of the parts behind the header.
internal_dep = declare_dependency(
  include_directories: [public_include, private_include],
  link_with: libraries.get_static_lib(),
  dependencies: library_deps,
)

import('pkgconfig').generate(
  libraries,
  description: 'Loads prebuilt CUDA code, finds its constants by name and runs it as graphs',
)

subdir('cli')
