# Kernels whose memory the library must find in their PTX.
modules += custom_target(
  'indirect',
  input: '..' / test_modules / 'inference/indirect.cu',
  output: ['indirect.fatbin', 'indirect.cubin', 'indirect.ptx'],
  depfile: 'indirect.d',
  command: nvcc_all_formats,
  build_by_default: true,
)
