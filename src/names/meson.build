sources += files(
  'compare.c',
  'demangle.c',
  'distance.c',
  'explain.c',
  'index.c',
  'itanium.c',
  'rust.c',
  'search.c',
  'syntax.c',
  'table.c',
  'typedefs.c',
)

# libiberty has no version number. See may_loop in itanium.c.
recent_libiberty = cc.has_header_symbol(
  'libiberty/demangle.h',
  'DEMANGLE_COMPONENT_MODULE_NAME',
  args: '-DHAVE_DECL_BASENAME',
)
add_project_arguments('-DCW_OLD_LIBIBERTY=@0@'.format(recent_libiberty ? 0 : 1), language: 'c')
