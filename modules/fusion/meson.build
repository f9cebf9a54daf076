# For the examples and benchmarks of kernel fusion. They need only a fatbin of a cubin and its PTX.
fusion_sources = {'activations': 'activations.cu', 'blas': 'blas.cu'}
foreach name : ['chain_by_hand', 'checks', 'neighbours', 'operators', 'seven_in_one', 'signal']
  fusion_sources += {name: '..' / bench_modules / 'fusion' / name + '.cu'}
endforeach

foreach name, source : fusion_sources
  modules += custom_target(
    input: source,
    output: name + '.fatbin',
    depfile: name + '.fatbin.d',
    command: nvcc_command + ['-fatbin', '-arch=sm_' + module_sm],
    build_by_default: true,
  )
endforeach
