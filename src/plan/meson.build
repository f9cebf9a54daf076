sources += files(
  'access_table.c',
  'extents.c',
  'groups.c',
  'history.c',
  'interval_map.c',
  'plan.c',
  'rebind.c',
  'reduce.c',
)
