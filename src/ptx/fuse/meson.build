sources += files(
  'convergence.c',
  'division.c',
  'kernel.c',
  'paste.c',
  'sensitivity.c',
  'slots.c',
  'source.c',
  'threads.c',
  'transfer.c',
)
