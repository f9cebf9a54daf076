suites += {
  'image': files(
    '../fuzz/extents.c',
    'common.c',
    'copies.c',
    'damage.c',
    'formats.c',
    'linking.c',
    'ptx.c',
    'rebuilds.c',
    'refusals.c',
    'targets.c',
  ),
}
