sources += files(
  'alloc_nodes.c',
  'graph.c',
  'host_node.c',
  'kernel_node.c',
  'node.c',
  'operand.c',
  'program.c',
  'value.c',
  'write_nodes.c',
)
