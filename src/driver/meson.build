sources += files('api.c', 'buffer.c', 'builtin.c', 'context.c', 'stream.c', 'timeline.c', 'usage.c')
