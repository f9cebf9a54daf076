sources += files(
  'edit.c',
  'floats.c',
  'fold.c',
  'function.c',
  'overlap.c',
  'prologue.c',
  'scope.c',
)
