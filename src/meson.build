sources = []
foreach folder : ['base', 'names', 'image', 'ptx', 'driver', 'module', 'graph', 'plan', 'check', 'fuse', 'lower', 'debug', 'exec', 'job']
  subdir(folder)
endforeach
subdir('driver/kernels')

private_include = include_directories('.')
readers = [dependency('libelf'), dependency('liblz4'), dependency('libzstd')]
library_deps = [threads, libdl, readers, jansson, cc.find_library('iberty', static: true)]

wants_shared = get_option('default_library') != 'static'
wants_static = get_option('default_library') != 'shared'

# Always built, since the shared library, the command and the tests are made from it.
static_lib = static_library(
  'cuwright',
  sources,
  include_directories: [public_include, private_include],
  dependencies: library_deps + cuda_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true,
  install: wants_static and not meson.is_subproject(),
)

# Keeps a plugin's copy to itself. Else the loader could bind it to another plugin's functions.
keep_private = '-Wl,--exclude-libs=libcuwright.a:libiberty.a'
cuwright_static_dep = declare_dependency(
  include_directories: public_include,
  link_with: static_lib,
  link_args: keep_private,
)
cuwright_dep = cuwright_static_dep

if wants_shared
  version_script = meson.current_source_dir() / 'cuwright.map'
  shared_lib = shared_library(
    'cuwright',
    objects: static_lib.extract_all_objects(recursive: false),
    dependencies: library_deps,
    link_args: '-Wl,--version-script=' + version_script,
    link_depends: version_script,
    version: meson.project_version(),
    install: true, # by a parent project too, whose programs would not start without it
  )
  cuwright_dep = declare_dependency(include_directories: public_include, link_with: shared_lib)
  meson.override_dependency('cuwright', cuwright_dep, static: false)
endif
# The first override also answers a dependency() that does not say which it wants.
meson.override_dependency('cuwright', cuwright_static_dep, static: true)

# For tests of the parts behind the header.
internal_dep = declare_dependency(
  include_directories: [public_include, private_include],
  link_with: static_lib,
  dependencies: library_deps,
)
