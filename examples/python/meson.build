# The scripts find the library and its module from their place in the build folder.
foreach script : ['beside_pytorch.py', 'capped_softmax.py', 'pytorch_capture.py']
  configure_file(input: script, output: script, copy: true)
endforeach
python_binding = configure_file(input: 'cuwright.py', output: 'cuwright.py', copy: true)
