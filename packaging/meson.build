# What other builds need to find an installed copy.
install_headers('../include/cuwright.h', '../include/cuwright.hpp')
install_subdir('../include/cuwright', install_dir: get_option('includedir'))

pkgconfig = import('pkgconfig')
description = 'Loads prebuilt CUDA code, finds its constants by name and runs it as graphs'
static_flags = [keep_private, '-liberty', '-pthread'] + (libdl.found() ? ['-ldl'] : [])
static_requires = readers + (jansson.found() ? [jansson] : [])

# Where both libraries lie, -lcuwright means the shared one, whatever pkg-config is told. So the
# static one has a name of its own.
static_names = wants_static ? ['cuwright-static'] : []
if wants_shared
  pkgconfig.generate(
    name: 'cuwright',
    description: description,
    libraries: ['-L${libdir}', '-lcuwright'],
    libraries_private: wants_static ? static_flags : [],
    requires_private: wants_static ? static_requires : [],
  )
else
  static_names += 'cuwright'
endif
foreach name : static_names
  pkgconfig.generate(
    name: name,
    description: description,
    libraries: ['-L${libdir}', '-l:libcuwright.a', static_flags],
    requires: static_requires,
  )
endforeach

# Meson's cmake module would need CMake on the machine that builds.
foreach name : ['cuwright-config.cmake', 'cuwright-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'MAJOR': version[0],
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
      'HAS_SHARED': wants_shared.to_int(),
      'HAS_STATIC': wants_static.to_int(),
      'JANSSON': jansson.found() ? 'jansson' : '',
      'KEEP_PRIVATE': keep_private,
    },
    install_dir: get_option('libdir') / 'cmake' / 'cuwright',
  )
endforeach
