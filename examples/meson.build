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
