suites += {
  'ptx': files(
    'assemble.c',
    'common.c',
    'contain.c',
    'contain_assemble.c',
    'fold.c',
    'ir.c',
    'options.c',
    'pdl.c',
    'ptxas_options.c',
  ),
}

# The script round-trip runs it.
round_trip = executable('round_trip', 'round_trip.c', dependencies: internal_dep)

configure_file(input: 'every_form.ptx', output: 'every_form.ptx', copy: true)
