sources += files(
  'access.c',
  'history.c',
  'overlap.c',
  'plan.c',
  'rebind.c',
  'reduce.c',
  'stretches.c',
)
