suites += {
  'job': files(
    '../driver/common.c',
    'common.c',
    'data.c',
    'expressions.c',
    'faults.c',
    'graphs.c',
    'mistakes.c',
    'save.c',
    'save_common.c',
    'save_contents.c',
    'save_random.c',
  ),
}
configure_file(input: 'with_numpy.py', output: 'with_numpy.py', copy: true)
