criterion = dependency('criterion', required: extras)
if not criterion.found()
  subdir_done()
endif

# Most code in a test runs once, so optimising it would take longer than it saves.
unoptimized = ['-O0']
optimized = ['-O1']
test_link_args = []
if get_option('b_sanitize').contains('address') and cc.get_id() == 'gcc'
  # So would putting ASan's checks inline. GCC does that in functions with fewer accesses than this.
  unoptimized += '--param=asan-instrumentation-with-call-threshold=0'
  optimized += '--param=asan-instrumentation-with-call-threshold=7000'
  # Each case is a process, which would otherwise have to relocate the sanitizers' tables.
  test_link_args += '-no-pie'
endif
criterion = declare_dependency(
  compile_args: unoptimized,
  link_args: test_link_args,
  sources: files('no_certificates.c'),
  dependencies: criterion,
)

# Each folder adds its suites, as name: files. Each suite is one program in this folder.
suites = {}
foreach folder : [
  'base',
  'names',
  'image',
  'ptx',
  'summary',
  'bounds',
  'fuzz',
  'graph',
  'check',
  'lower',
  'cli',
  'host',
  'fake',
  'driver',
  'nvtx',
  'gpu',
  'soundness',
  'fusion',
  'job',
  'effects',
  'docs',
  'cxx',
]
  subdir(folder)
endforeach

gpu_main = files('support/gpu_main.c')
suites += {'gpu': suites['gpu'] + gpu_main}

support = static_library(
  'support',
  'support/ancestors.c',
  'support/count_builds.c',
  'support/members.c',
  'support/model.c',
  'support/model_derived.c',
  'support/model_expand.c',
  'support/model_graph.c',
  'support/model_nodes.c',
  'support/model_operands.c',
  'support/model_print.c',
  'support/model_run.c',
  'support/model_script.c',
  'support/model_tally.c',
  'support/model_values.c',
  'support/scene.c',
  'support/support.c',
  generated_kernels,
  'support/texture.c',
  c_args: ['-DMODULE_SM=' + module_sm, optimized],
  dependencies: [criterion, internal_dep, cuda_headers],
)

foreach name, suite_sources : suites
  test(
    name,
    executable(
      'test_' + name,
      suite_sources,
      c_args: '-DCUDA_ROOT="@0@"'.format(cuda_root),
      cpp_args: cpp_warnings,
      include_directories: modules_include,
      link_args: name == 'gpu' ? gpu_link_args : [],
      link_with: [support, cli_parts],
      dependencies: [criterion, internal_dep, cuda_headers, libm, libpng, dependency('jansson')],
      override_options: 'cpp_std=c++17',
    ),
    depends: [modules, examples, cli, cli_plugin, host, fake_driver],
    timeout: 600,
  )
endforeach

subdir('abi')
subdir('python')
