criterion = dependency('criterion', required: extras)
if not criterion.found()
  subdir_done()
endif

# Each folder adds its suites, as name: files. Each suite is one program in this folder.
suites = {}
foreach folder : ['names', 'image', 'cli']
  subdir(folder)
endforeach

support = static_library(
  'support',
  'support/support.c',
  dependencies: [criterion, internal_dep],
)

foreach name, suite_sources : suites
  test(
    name,
    executable(
      'test_' + name,
      suite_sources,
      link_with: support,
      dependencies: [criterion, internal_dep, cuda_headers, libm, dependency('jansson')],
    ),
    depends: modules,
    timeout: 600,
  )
endforeach
