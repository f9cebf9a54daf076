# Each job is put beside the files that it names. These three are also fixtures of version 1 of the
# format, which every later release must open, so they do not change.
foreach name : ['blur', 'particles', 'solver']
  configure_file(input: name + '.json', output: name + '.json', copy: true)
endforeach

foreach name : ['blur', 'particles', 'ref']
  examples += custom_target(
    input: name + '.cu',
    output: name + '.fatbin',
    depfile: name + '.fatbin.d',
    command: nvcc_command + nvcc_formats['fatbin'],
    build_by_default: true,
  )
endforeach

foreach name, module : solver_modules
  examples += custom_target(
    input: module[0],
    output: name + '.fatbin',
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
  )
endforeach

examples += custom_target(
  output: ['b.npy', 'x.npy'],
  command: [find_program('solver_data.py'), '@OUTPUT@'],
  build_by_default: true,
)

particles_plugin = shared_module(
  'particles',
  'particles.c',
  name_prefix: '',
  include_directories: public_include,
  dependencies: [cuda_headers, cuda_libraries['cublas']],
)
if not is_disabler(particles_plugin)
  examples += particles_plugin
endif
