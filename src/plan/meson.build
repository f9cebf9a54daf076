sources += files(
  'access.c',
  'history.c',
  'overlap.c',
  'plan.c',
  'rebind.c',
  'reduce.c',
  'stray.c',
  'stretches.c',
  'watchlist.c',
)
