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
