modules += custom_target(
  input: '..' / test_modules / 'names/typedefs.cu',
  output: 'typedefs.ptx',
  depfile: 'typedefs.ptx.d',
  command: nvcc_command + nvcc_formats['ptx'],
  build_by_default: true,
)
