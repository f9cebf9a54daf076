sources += files(
  'check_report.c',
  'checked_launch.c',
  'checked_regions.c',
  'document.c',
  'dot.c',
  'fault_report.c',
  'profile.c',
  'profiled_launch.c',
  'reasons.c',
  'schedule.c',
)
