sources += files(
  'compare.c',
  'demangle.c',
  'explain.c',
  'index.c',
  'itanium.c',
  'nearest.c',
  'normal.c',
  'params.c',
  'search.c',
  'syntax.c',
  'table.c',
  'token.c',
)
