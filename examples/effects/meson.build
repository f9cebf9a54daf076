# The graph and its plugins need no libpng.
subdir('plugins')
examples += effects_plugins
effects_chain = declare_dependency(
  sources: files('chain.c', 'plugin.c'),
  dependencies: [cuwright_dep, libdl],
)

libpng = dependency('libpng', required: false)
if libpng.found()
  examples += executable(
    'effects',
    files('decoder.c', 'frames.c', 'main.c', 'picture.c', 'settings.c'),
    dependencies: [effects_chain, cuda_headers, libpng],
  )
endif
