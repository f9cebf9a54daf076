sources += files(
  'batches.c',
  'checks.c',
  'faults.c',
  'frame.c',
  'function.c',
  'origins.c',
  'products.c',
  'program.c',
  'rules.c',
  'support.c',
  'targets.c',
  'writer.c',
)

# Embeds the functions that rewritten code calls. C allows a string 4,095 characters.
support_texts = configuration_data()
foreach name : ['report', 'search']
  text = fs.read(name + '.ptx').replace('    ', '')
  support_texts.set_quoted('CW_PTX_OF_' + name.to_upper(), text.replace('\n', '\\n'))
endforeach
configure_file(output: 'support_texts.h', configuration: support_texts)
