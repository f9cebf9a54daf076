# Kernels that CUDA keeps out of graphs, or out of conditional bodies.
references = files('..' / test_modules / 'restricted/references.ptx')
configure_file(input: references, output: 'references.ptx', copy: true)
restricted_cubin = ['-cubin', '-arch=sm_' + module_sm]
foreach name, flags : {'references.cubin': [], 'references_rdc.cubin': ['-rdc=true']}
  modules += custom_target(
    input: references,
    output: name,
    command: [nvcc, '@INPUT@', '-o', '@OUTPUT@', restricted_cubin, flags],
    build_by_default: true,
  )
endforeach

nested = custom_target(
  input: '..' / test_modules / 'restricted/nested.cu',
  output: ['nested.fatbin', 'nested.cubin', 'nested.ptx'],
  depfile: 'nested.d',
  command: nvcc_all_formats + ['-rdc=true'],
  build_by_default: true,
)
modules += [nested, custom_target(
  input: nested[1],
  output: 'nested_linked.cubin',
  command: [nvcc, '-dlink', '@INPUT@', '-o', '@OUTPUT@', restricted_cubin, '-lcudadevrt'],
  build_by_default: true,
)]
