harness = declare_dependency(
  link_with: static_library(
    'harness',
    'harness.c',
    'report.c',
    'schedule.c',
    include_directories: public_include,
    dependencies: [cuda_headers, dependency('jansson')],
  ),
  include_directories: modules_include,
  dependencies: [cuda_headers, libdl, dependency('threads')],
)

# As name: [sources, dependencies].
benchmarks = {
  'assembly': [['assembly.c', 'steps.c'], [cuwright_dep]],
  'branches': [['branches.c', 'steps.c'], [cuwright_dep]],
  'captured': [['captured.c', 'capture.c', 'steps.c'], [cuwright_dep]],
  'changes': [['changes.c', 'steps.c'], [cuwright_dep]],
  'constants': [['constants.c', 'constants_workload.c'], [cuwright_dep]],
  'containment': [['containment.c'], [cuwright_dep]],
  'effects': [['effects.c', 'effects_by_hand.c', 'capture.c'], [effects_chain]],
  'filter': [['filter.c'], [cuwright_dep, libm]],
  'fusion_chain': [['fusion_chain.c', 'elementwise_chain.c', 'kernel_list.c'], [cuwright_dep]],
  'fusion_shapes': [['fusion_shapes.c', 'elementwise_chain.c', 'kernel_list.c'], [cuwright_dep]],
  'jobs': [['jobs.c'], [cuwright_dep, jansson]],
  'join': [['join.c', 'steps.c'], [cuwright_dep]],
  'load_stalls': [['load_stalls.c', 'launcher.c', 'steps.c'], [cuwright_dep]],
  'loading': [['loading.c'], [cuwright_dep]],
  'loop': [['loop.c', 'steps.c'], [cuwright_dep]],
  'lto': [['lto.c'], [cuwright_dep]],
  'one_input': [['one_input.c', 'steps.c'], [internal_dep]],
  'overlap': [['overlap.c'], [cuwright_dep]],
  'planning': [['planning.c', 'heap.c'], [internal_dep]],
  'replay': [['replay.c', 'heap.c', 'steps.c'], [cuwright_dep]],
  'solver': [['solver.c', 'capture.c'], [solver_graph]],
  'stalls': [['stalls.c', 'launcher.c', 'steps.c'], [cuwright_dep]],
  'textures': [['textures.c', 'textures_by_hand.c'], [effects_chain]],
  'threads': [['threads.c'], [cuwright_dep]],
  'timing': [['timing.c'], [cuwright_dep]],
  'transfers': [['transfers.c'], [cuwright_dep]],
}

foreach name, parts : benchmarks
  benchmark(
    name,
    executable(name, parts[0], dependencies: parts[1] + harness),
    depends: [modules, effects_plugins],
    timeout: 300,
  )
endforeach

# These read the toolkit's libraries, and need no GPU.
foreach name : ['analysis', 'inspect', 'names']
  benchmark(
    name,
    executable(
      name,
      name + '.c',
      c_args: [
        '-DCURAND="@0@"'.format(cuda_root / 'lib64' / 'libcurand.so'),
        '-DCUSPARSE="@0@"'.format(cuda_root / 'lib64' / 'libcusparse.so'),
        '-DCUWRIGHT="@0@"'.format(cli.full_path()),
      ],
      dependencies: [cuwright_dep, harness],
    ),
    depends: cli,
    timeout: 300,
  )
endforeach

# The script finds this module beside itself.
against_cupy = shared_module(
  'against_cupy_turns',
  'against_cupy_turns.c',
  'constants_workload.c',
  dependencies: [cuwright_dep, harness],
)
against_cupy_script = configure_file(input: 'against_cupy.py', output: '@PLAINNAME@', copy: true)
benchmark(
  'against_cupy',
  find_program('python3'),
  args: against_cupy_script,
  depends: [modules, against_cupy],
  timeout: 300,
)

benchmark(
  'against_torch_compile',
  find_program('python3'),
  args: configure_file(input: 'against_torch_compile.py', output: '@PLAINNAME@', copy: true),
  timeout: 300,
)

if has_python
  benchmark(
    'from_python',
    python,
    args: configure_file(input: 'from_python.py', output: '@PLAINNAME@', copy: true),
    env: {'PYTHONPATH': meson.project_build_root() / 'src/python'},
    depends: [modules, python_extension],
    timeout: 300,
  )
endif

# The script finds these two builds of one kernel beside itself.
gate_builds = []
foreach name, steps : {'usual': '1000', 'slower': '1100'}
  gate_builds += custom_target(
    input: 'gate.cu',
    output: 'gate_@0@.fatbin'.format(name),
    depfile: 'gate_@0@.d'.format(name),
    command: nvcc_command + nvcc_formats['fatbin'] + ['-DSTEPS=' + steps],
    build_by_default: true,
  )
endforeach
benchmark(
  'gate',
  find_program('python3'),
  args: configure_file(input: 'gate.py', output: '@PLAINNAME@', copy: true),
  depends: [cli, gate_builds],
  timeout: 300,
)
