suites += {
  'graph': files(
    'checks.c',
    'edges.c',
    'joins.c',
    'modules.c',
    'nesting.c',
    'random.c',
    'rebind.c',
    'reload.c',
    'reports.c',
    'constant_cache.c',
    'shapes.c',
    'interval_map.c',
    'unwritten.c',
    'views.c',
    'checked_regions.c',
  ),
}
