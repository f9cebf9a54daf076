sources += files(
  'bound.c',
  'evaluate.c',
  'flow.c',
  'forms.c',
  'induction.c',
  'interval.c',
  'nodes.c',
  'patterns.c',
  'remainder.c',
  'slice.c',
  'translate.c',
  'witness.c',
)
