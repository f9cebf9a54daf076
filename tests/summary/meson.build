suites += {
  'summary': files('arithmetic.c', 'calls.c', 'common.c', 'compiled.c', 'memory.c', 'params.c'),
}

foreach name, flags : {'optimised': [], 'debug': ['-G']}
  modules += custom_target(
    input: 'kernels.cu',
    output: name + '.ptx',
    depfile: name + '.ptx.d',
    command: nvcc_command + nvcc_formats['ptx'] + flags,
    build_by_default: true,
  )
endforeach
