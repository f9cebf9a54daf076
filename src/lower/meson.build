sources += files(
  'constants.c',
  'fused.c',
  'instrument.c',
  'link.c',
  'lower.c',
  'nodes.c',
  'order.c',
  'pdl.c',
  'print.c',
  'step.c',
  'transfers.c',
)
