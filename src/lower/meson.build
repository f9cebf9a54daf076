sources += files(
  'constants.c',
  'instrument.c',
  'lower.c',
  'nodes.c',
  'order.c',
  'pdl.c',
  'print.c',
  'step.c',
  'transfers.c',
)
