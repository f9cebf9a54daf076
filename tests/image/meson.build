suites += {
  'image': files(
    'common.c',
    'copies.c',
    'damage.c',
    'formats.c',
    'linking.c',
    'ptx.c',
    'refusals.c',
    'targets.c',
  ),
}
