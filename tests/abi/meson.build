# Programs that are compiled against the header of release 1.0 and run with today's shared library.
# They have neither include/ nor src/ on their include path. Besides calls.c, they reuse tests that
# need only the public API; in those, `#ifndef OLD_HEADER` leaves out what needs a later header.
abi_suites = {
  'abi': {
    'flags': [],
    'sources': files(
      '../driver/common.c',
      '../driver/versions.c',
      '../graph/edges.c',
      '../graph/nesting.c',
      '../graph/reports.c',
      '../graph/shapes.c',
    ),
  },
  'abi_gpu': {
    'flags': ['-DON_GPU', '-DCUDA_ROOT="@0@"'.format(cuda_root)],
    'sources': gpu_main + files(
      '../gpu/checked.c',
      '../gpu/loading.c',
      '../gpu/profile.c',
      '../gpu/reports.c',
    ),
  },
}

foreach name, suite : abi_suites
  test(
    name,
    executable(
      'test_' + name,
      'calls.c',
      '../support/scene.c',
      '../support/support.c',
      suite['sources'],
      c_args: ['-DOLD_HEADER', '-DMODULE_SM=' + module_sm, suite['flags']],
      include_directories: [include_directories('1.0'), modules_include],
      link_with: shared_lib,
      dependencies: [criterion, cuda_headers, libdl, libm, threads],
    ),
    depends: [modules, cli, fake_driver],
    timeout: 600,
  )
endforeach
