sources += files(
  'access.c',
  'history.c',
  'interval_map.c',
  'overlap.c',
  'plan.c',
  'rebind.c',
  'reduce.c',
)
