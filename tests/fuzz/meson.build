fuzz_targets = files('extents.c', 'images.c', 'jobs.c', 'names.c', 'rewrite.c', 'targets.c')
fuzz_targets += files('one_liner.c')
suites += {'fuzz': files('replay.c') + fuzz_targets}

# Each once broke a promise, or is a seed. Its name starts with that of its target.
foreach input : [
  'cubin-parameter-past-its-block',
  'cubin-section-zero-past-the-end',
  'expression-every-operator',
  'expression-iota',
  'expression-random',
  'expression-shape',
  'job-every-part',
  'names-conversion-parsed-twice-a-level',
  'names-empty-packs-that-print-nothing',
  'npy-two-floats',
  'oneliner-files',
  'oneliner-structs',
  'oneliner-sweep',
]
  configure_file(input: 'inputs' / input, output: input + '.input', copy: true)
endforeach

# scripts/fuzz builds this, with the library instrumented.
if cc.get_id() == 'clang'
  executable(
    'fuzzer',
    'main.c',
    fuzz_targets,
    link_with: cli_parts,
    link_args: '-fsanitize=fuzzer',
    dependencies: [internal_dep, libm],
    build_by_default: false,
  )
endif
