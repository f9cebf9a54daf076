sources += files(
  'api.c',
  'batch.c',
  'buffer.c',
  'builtin.c',
  'context.c',
  'device.c',
  'event.c',
  'hazard.c',
  'nvtx.c',
  'stream.c',
  'usage.c',
)
