# Nothing links to it and no search path holds its folder, so only a test that asks for it gets it.
fake_library = shared_library(
  'cuda',
  'entry.c',
  'faults.c',
  'functions.c',
  'graphs.c',
  'objects.c',
  'streams.c',
  'textures.c',
  'user_objects.c',
  'work.c',
  soversion: '1',
  include_directories: [public_include, private_include],
  gnu_symbol_visibility: 'hidden',
  dependencies: [cuda_headers, threads],
)

# Tests depend on this instead: Meson puts a library that they depend on into LD_LIBRARY_PATH.
fake_driver = custom_target(
  output: 'built',
  command: ['touch', '@OUTPUT@'],
  depends: fake_library,
)
