# The program of docs/guide.md, in both languages. nvcc needs a C++ compiler anyway.
add_languages('cpp', native: false)
cpp_warnings = ['-Wconversion', '-Wpedantic', '-Wshadow']

configure_file(input: 'heat.py', output: 'heat.py', copy: true)

heat_source = files('heat.cu')
examples += [
  custom_target(
    input: heat_source,
    output: 'heat.fatbin',
    depfile: 'heat.fatbin.d',
    command: nvcc_command + nvcc_formats['fatbin'],
    build_by_default: true,
  ),
  executable('heat', 'heat.c', dependencies: cuwright_dep),
  executable(
    'heat_cpp',
    'heat.cpp',
    dependencies: cuwright_dep,
    cpp_args: cpp_warnings,
    override_options: 'cpp_std=c++17',
  ),
]
