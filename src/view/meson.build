sources += files(
  'document.c',
  'dot.c',
  'profile.c',
  'reasons.c',
  'trace.c',
)
