suites += {
  'lower': files(
    'common.c',
    'nodes.c',
    'passes.c',
    'pdl.c',
    'updates.c',
    'values.c',
  ),
}
