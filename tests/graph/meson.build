suites += {
  'graph': files(
    'checks.c',
    'edges.c',
    'modules.c',
    'nesting.c',
    'random.c',
    'rebind.c',
    'reload.c',
    'reports.c',
    'shadow.c',
    'shapes.c',
    'stretches.c',
    'unwritten.c',
    'views.c',
    'watchlist.c',
  ),
}
