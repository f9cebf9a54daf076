sources += files(
  'check.c',
  'constants.c',
  'findings.c',
  'kernels.c',
  'memory.c',
  'search.c',
  'types.c',
  'unwritten.c',
  'witnesses.c',
)
