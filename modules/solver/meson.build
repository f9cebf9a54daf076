solver_modules = {}
foreach name : ['scalars', 'stencil', 'vectors']
  module = custom_target(
    name,
    input: name + '.cu',
    output: [name + '.fatbin', name + '.cubin', name + '.ptx'],
    depfile: name + '.d',
    command: nvcc_all_formats,
    build_by_default: true,
  )
  solver_modules += {name: module}
  modules += module
endforeach
