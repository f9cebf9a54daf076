suites += {
  'image': files(
    '../fuzz/extents.c',
    'analysis.c',
    'common.c',
    'copies.c',
    'damage.c',
    'declarations.c',
    'declarations_generator.c',
    'formats.c',
    'linking.c',
    'lto.c',
    'module_analysis.c',
    'ptx.c',
    'rebuilds.c',
    'refusals.c',
    'targets.c',
  ),
}
