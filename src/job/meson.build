sources += files(
  'contents.c',
  'job.c',
  'text/data.c',
  'text/expression.c',
  'text/names.c',
  'text/npy.c',
  'text/place.c',
  'text/scanner.c',
  'text/types.c',
  'text/words.c',
  'verify.c',
)
if jansson.found()
  sources += files(
    'load/bodies.c',
    'load/declarations.c',
    'load/expect.c',
    'load/load.c',
    'load/nodes.c',
    'load/params.c',
    'load/values.c',
    'text/json.c',
  )
else
  sources += files('load/unsupported.c')
endif
subdir('save')
