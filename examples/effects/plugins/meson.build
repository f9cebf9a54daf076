# Each plugin is NAME.so and NAME.fatbin, side by side.
effects_plugins = []
foreach name : ['blur', 'grade', 'scale', 'vignette']
  effects_plugins += shared_module(
    name,
    name + '.c',
    name_prefix: '',
    gnu_symbol_visibility: 'hidden',
    dependencies: cuwright_dep,
  )
  effects_plugins += custom_target(
    input: name + '.cu',
    output: name + '.fatbin',
    depfile: name + '.fatbin.d',
    command: nvcc_command + nvcc_formats['fatbin'],
    build_by_default: true,
  )
endforeach

# Containment needs only PTX. With line information, a fault names its line.
effects_plugins += custom_target(
  input: 'broken_vignette.cu',
  output: 'broken_vignette.fatbin',
  depfile: 'broken_vignette.fatbin.d',
  command: nvcc_command + ['-fatbin', '-arch=compute_75', '-lineinfo'],
  build_by_default: true,
)
