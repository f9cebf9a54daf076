sources += files(
  'access.c',
  'graph.c',
  'host_nodes.c',
  'inline.c',
  'kernel_node.c',
  'label.c',
  'memory_nodes.c',
  'node.c',
  'operand.c',
  'program.c',
  'unwritten.c',
  'value.c',
)
