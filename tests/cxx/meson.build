suites += {'gpu': suites['gpu'] + files('gpu.cpp')}

# A program of its own, since it counts allocations.
test(
  'cxx',
  executable(
    'test_cxx',
    'behavior.cpp',
    '../driver/common.c',
    '../support/scene.c',
    '../support/support.c',
    c_args: '-DMODULE_SM=' + module_sm,
    cpp_args: cpp_warnings,
    include_directories: modules_include,
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc',
    dependencies: [criterion, internal_dep, cuda_headers],
    override_options: 'cpp_std=c++17',
  ),
  depends: [modules, fake_driver],
  timeout: 600,
)

test('cxx_coverage', find_program('covers_c_api.py'))
