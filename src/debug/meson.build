sources += files(
  'check_report.c',
  'checked_regions.c',
  'document.c',
  'dot.c',
  'profile.c',
  'reasons.c',
)
