sources += files(
  'constant_cache.c',
  'fixed.c',
  'generation.c',
  'kernel.c',
  'module.c',
  'reload.c',
  'rewrites.c',
  'stored_words.c',
  'symbol.c',
  'unit.c',
  'warnings.c',
  'write_log.c',
)
