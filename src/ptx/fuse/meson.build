sources += files(
  'convergence.c',
  'kernel.c',
  'paste.c',
  'slots.c',
  'source.c',
  'threads.c',
  'transfer.c',
)
