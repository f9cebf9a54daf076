# The scripts find their modules from their place in the build folder.
foreach script : ['capped_softmax.py', 'fused_operator.py']
  configure_file(input: script, output: script, copy: true)
endforeach
