generated_kernels = files(
  'arithmetic.c',
  'compare.c',
  'evaluate.c',
  'generate.c',
  'idioms.c',
  'launch.c',
  'logging.c',
)
suites += {
  'soundness': generated_kernels + files('kernels.c'),
  'gpu': suites['gpu'] + generated_kernels + files('gpu.c'),
}
