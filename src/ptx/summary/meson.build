sources += files(
  'builtins.c',
  'calls.c',
  'instructions.c',
  'live_ranges.c',
  'memory.c',
  'origins.c',
  'params.c',
  'provenance.c',
  'summary.c',
)
