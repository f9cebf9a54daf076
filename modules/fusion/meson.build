# For the benchmarks of kernel fusion. They only need fatbins, with a cubin and its PTX.
foreach name : [
  'activations',
  'blas',
  'chain_by_hand',
  'checks',
  'neighbours',
  'operators',
  'seven_in_one',
  'signal',
]
  modules += custom_target(
    input: name + '.cu',
    output: name + '.fatbin',
    depfile: name + '.fatbin.d',
    command: nvcc_command + ['-fatbin', '-arch=sm_' + module_sm],
    build_by_default: true,
  )
endforeach
