sources += files(
  'arena.c',
  'entry.c',
  'error.c',
  'file.c',
  'kind.c',
  'map.c',
  'object.c',
  'owner.c',
  'range.c',
  'shorten.c',
  'unidentified.c',
  'vec.c',
)
