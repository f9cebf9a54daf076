suites += {
  'driver': files(
    'assignments.c',
    'capturing.c',
    'common.c',
    'compiling.c',
    'doctor.c',
    'faults.c',
    'foreign.c',
    'kernels.c',
    'lifetimes.c',
    'loops.c',
    'lto.c',
    'memory.c',
    'parallel.c',
    'process.c',
    'replays.c',
    'thread_streams.c',
    'timing.c',
    'versions.c',
  ),
}
host += executable('stress', 'stress.c', dependencies: [internal_dep, cuda_headers])

modules += custom_target(
  input: 'fusible.cu',
  output: 'fusible.ptx',
  depfile: 'fusible.ptx.d',
  command: nvcc_command + nvcc_formats['ptx'],
  build_by_default: true,
)

# Programs of their own, since they take over the allocator. That reaches only static libraries.
wrapped = ['malloc', 'calloc', 'aligned_alloc', 'realloc', 'strdup', 'free']
wrapped += ['cw_arena_alloc', 'cw_arena_copy', 'cw_arena_string', 'cw_arena_text', 'cw_vec_grow']
static_readers = [dependency('libelf', static: true), dependency('libzstd', static: true)]
sweep_args = ['-DMODULE_SM=' + module_sm, optimized]
sweep_deps = [criterion, static_readers, internal_dep, cuda_headers]
sweep_sources = files(
  'capturing.c',
  'common.c',
  'heap.c',
  'kernels.c',
  'pieces.c',
  'stage.c',
  'survey.c',
  'sweep.c',
  '../graph/pointers.c',
  '../support/scene.c',
  '../support/support.c',
)
sweep = static_library('sweep', sweep_sources, c_args: sweep_args, dependencies: sweep_deps)
foreach name, flags : {'failures': [], 'retries': ['-DRETRIES']}
  test(
    name,
    executable(
      'test_' + name,
      'scenarios.c',
      objects: sweep.extract_objects(sweep_sources),
      c_args: [sweep_args, flags],
      link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
      dependencies: sweep_deps,
    ),
    depends: [modules, fake_driver],
    timeout: 600,
  )
endforeach
