sources += files(
  'api.c',
  'batch.c',
  'buffer.c',
  'builtin.c',
  'context.c',
  'event.c',
  'feature.c',
  'residence.c',
  'scratch.c',
  'stream.c',
  'timeline.c',
  'usage.c',
)
