foreach name : ['scalars', 'stencil', 'vectors']
  modules += custom_target(
    name,
    input: name + '.cu',
    output: [name + '.fatbin', name + '.cubin', name + '.ptx'],
    depfile: name + '.d',
    command: nvcc_all_formats,
    build_by_default: true,
  )
endforeach
