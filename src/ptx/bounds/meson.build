sources += files(
  'bound.c',
  'evaluate.c',
  'flow.c',
  'induction.c',
  'interval.c',
  'nodes.c',
  'remainder.c',
  'slice.c',
  'translate.c',
  'witness.c',
)
