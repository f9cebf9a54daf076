# These go in the library of support, which is optimised.
generated_kernels += files(
  'build_graph.c',
  'chain.c',
  'draw.c',
  'formulas.c',
  'pool.c',
  'print_chain.c',
  'simulate.c',
  'write_ptx.c',
)
suites += {
  'fusion': files(
    '../driver/common.c',
    'chains.c',
    'decisions.c',
    'execs.c',
    'groups.c',
    'indexing.c',
    'random_schedules.c',
    'refusals.c',
    'schedules.c',
    'stores.c',
  ),
  'gpu': suites['gpu'] + files('compare.c', 'random_gpu.c'),
}

# The control in random_gpu.c replaces the proof that two accesses stay within a thread.
gpu_link_args = ['-Wl,--wrap=cw_may_cross_threads']

foreach name, flags : {'kernels': [], 'kernels2': ['-DEDITION=2']}
  modules += custom_target(
    input: 'kernels.cu',
    output: [name + '.fatbin', name + '.cubin', name + '.ptx'],
    depfile: name + '.d',
    command: nvcc_all_formats + flags,
    build_by_default: true,
  )
endforeach
