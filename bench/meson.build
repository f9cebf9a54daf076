harness = static_library('harness', 'harness.c', dependencies: [cuwright_dep, cuda_headers])

foreach name : ['constants']
  benchmark(
    name,
    executable(
      name,
      name + '.c',
      include_directories: modules_include,
      link_with: harness,
      dependencies: [cuwright_dep, cuda_headers, libdl],
    ),
    depends: modules,
    timeout: 300,
  )
endforeach
