suites += {
  'lower': files(
    'common.c',
    'containment.c',
    'nodes.c',
    'passes.c',
    'pdl.c',
    'updates.c',
    'values.c',
  ),
}
