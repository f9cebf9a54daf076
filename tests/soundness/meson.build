# These go in the library of support, which is optimised.
generated_kernels = files(
  'arithmetic.c',
  'compare.c',
  'evaluate.c',
  'generate.c',
  'idioms.c',
  'launch.c',
  'logging.c',
)
suites += {'soundness': files('kernels.c'), 'gpu': suites['gpu'] + files('gpu.c')}
