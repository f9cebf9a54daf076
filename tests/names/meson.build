suites += {
  'names': files(
    'copies.c',
    'demangle.c',
    'ellipsis.c',
    'find.c',
    'fixture.c',
    'limits.c',
    'rust.c',
    'shorten.c',
    'typedefs.c',
  ),
}

# A program of its own, since it takes over the allocator.
test(
  'names_memory',
  executable(
    'test_names_memory',
    'memory.c',
    'fixture.c',
    '../support/support.c',
    link_args: ['-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc'],
    dependencies: [criterion, internal_dep],
  ),
)
