suites += {'bounds': files('common.c', 'compiled.c', 'handwritten.c', 'interval.c', 'limits.c')}

modules += custom_target(
  'indexing',
  input: 'indexing.cu',
  output: 'indexing.ptx',
  depfile: 'indexing.d',
  command: nvcc_command + nvcc_formats['ptx'],
  build_by_default: true,
)
