suites += {
  'image': files(
    'common.c',
    'damage.c',
    'formats.c',
    'linking.c',
    'ptx.c',
    'refusals.c',
    'targets.c',
  ),
}
