example_support = static_library('example', 'example.c', dependencies: cuwright_dep)

examples = []
foreach name : [
  'demo',
  'template_constant',
  'live_host_memory',
  'header_constants',
  'shared_structs',
  'namespaced_constant',
]
  examples += executable(name, name + '.c', link_with: example_support, dependencies: cuwright_dep)
endforeach

examples += executable(
  'tensor_map',
  'tensor_map.c',
  include_directories: modules_include,
  link_with: example_support,
  dependencies: [cuwright_dep, cuda_headers, libdl],
)

# The static runtime comes with every nvcc, and the program then needs no toolkit where it runs.
runtime_dirs = []
foreach folder : ['lib64', 'lib', 'targets/x86_64-linux/lib', 'targets/sbsa-linux/lib']
  runtime_dirs += cuda_root == '' ? [] : [cuda_root / folder]
endforeach
static_runtime = [
  cc.find_library('cudart_static', dirs: runtime_dirs),
  cc.find_library('rt', required: false),
  libdl,
  threads,
]
examples += executable(
  'runtime_capture',
  'runtime_capture.c',
  link_with: example_support,
  dependencies: [cuwright_dep, cuda_headers, libm, static_runtime],
)

solver_graph = declare_dependency(
  sources: files('solver/graph.c'),
  include_directories: modules_include,
  link_with: example_support,
  dependencies: cuwright_dep,
)
examples += executable('conjugate_gradient', 'solver/main.c', dependencies: [solver_graph, libm])
examples += executable('look_inside', 'solver/look.c', dependencies: solver_graph)

# Built only where cuBLAS, NCCL and MPI are all found.
mpi = dependency('mpi', required: false, include_type: 'system')
# Debian's mpicc comes without the header.
parallel_deps = [mpi.found() and cc.has_header('mpi.h', dependencies: mpi) ? mpi : disabler()]
cuda_libraries = {}
foreach name, header : {'cublas': 'cublas_v2.h', 'cudart': 'cuda_runtime_api.h', 'nccl': 'nccl.h'}
  library = cc.find_library(
    name,
    dirs: cuda_root == '' ? [] : [cuda_root / 'lib64', cuda_root / 'lib'],
    has_headers: header,
    header_dependencies: cuda_headers,
    required: false,
    disabler: true,
  )
  cuda_libraries += {name: library}
  parallel_deps += library
endforeach
data_parallel = executable(
  'data_parallel',
  'data_parallel.c',
  link_with: example_support,
  dependencies: [cuwright_dep, cuda_headers, libm, parallel_deps],
)
if not is_disabler(data_parallel)
  examples += data_parallel
endif

subdir('guide')
subdir('jobs')
subdir('python')

# The README's programs, as they stand there.
foreach name, language : {'readme': 'c', 'readme_cpp': 'cpp'}
  readme_source = custom_target(
    input: '../README.md',
    output: 'readme.' + language,
    command: ['sed', '-n', '/^```' + language + '$/,/^```$/{/^```/!p}', '@INPUT@'],
    capture: true,
  )
  examples += executable(
    name,
    readme_source,
    dependencies: cuwright_dep,
    override_options: 'cpp_std=c++17',
  )
endforeach

subdir('effects')
