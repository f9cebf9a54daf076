compilers = ['--nvcc=' + nvcc.full_path()]
foreach option, compiler : {'--cc=': cc, '--cxx=': meson.get_compiler('cpp')}
  foreach word : compiler.cmd_array() + cuda_flags
    compilers += option + word
  endforeach
endforeach
test(
  'pages',
  find_program('check.py'),
  args: [
    ['--build', meson.global_build_root()],
    ['--library', shared_lib],
    compilers,
  ],
  timeout: 600,
)

suites += {
  'docs': files('../driver/common.c', 'guide.c', 'quotes.c', 'symptoms.c'),
  'gpu': suites['gpu'] + files('quotes.c'),
}

# Tests read these from the build folder, so that it can be copied to another host.
foreach page : ['guide.md', 'debugging.md']
  configure_file(input: '../../docs' / page, output: page, copy: true)
endforeach

# The guide's kernel, with the mistake that a checked launch is to find.
modules += custom_target(
  input: custom_target(
    input: heat_source,
    output: 'heat.cu',
    command: ['sed', 's/next.i. =/next[i + 1] =/', '@INPUT@'],
    capture: true,
  ),
  output: 'heat.fatbin',
  depfile: 'heat.fatbin.d',
  command: nvcc_command + nvcc_formats['fatbin'],
  build_by_default: true,
)
