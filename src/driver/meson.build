sources += files('api.c', 'buffer.c', 'builtin.c', 'context.c', 'scratch.c', 'stream.c', 'timeline.c', 'usage.c')
