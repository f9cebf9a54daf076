sources += files(
  'builtins.c',
  'calls.c',
  'copy_loops.c',
  'indirect.c',
  'instructions.c',
  'live_ranges.c',
  'local_depot.c',
  'memory.c',
  'origins.c',
  'params.c',
  'provenance.c',
  'summary.c',
)
