suites += {
  'check': files(
    '../driver/common.c',
    'common.c',
    'constants.c',
    'in_order.c',
    'kernels.c',
    'launches.c',
    'options.c',
    'unwritten.c',
    'values.c',
  ),
}
