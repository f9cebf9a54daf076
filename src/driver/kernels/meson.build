# Embeds each kernel as two strings: as it is written, and for devices that have no programmatic
# dependent launch. Each is a text of its own, since older drivers cannot link set_condition.
kernel_texts = configuration_data()
foreach name : ['check_writes', 'collect_faults', 'copy_fill', 'set_condition', 'timer', 'timestamp']
  text = fs.read(name + '.ptx').replace('    ', '') # C allows a string 4,095 characters
  portable = text.replace('.version 7.8', '.version 6.0').replace('sm_90', 'sm_50')
  portable = portable.replace('griddepcontrol.wait;', '')
  macro = 'CW_PTX_OF_' + name.to_upper()
  kernel_texts.set_quoted(macro, text.replace('\n', '\\n'))
  kernel_texts.set_quoted(macro + '_PORTABLE', portable.replace('\n', '\\n'))
endforeach
configure_file(output: 'texts.h', configuration: kernel_texts)
