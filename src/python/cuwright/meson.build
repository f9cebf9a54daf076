package_files = [
  '__init__.py',
  '_arrays.py',
  '_buffer.py',
  '_callbacks.py',
  '_context.py',
  '_core.pyi',
  '_enums.py',
  '_errors.py',
  '_exec.py',
  '_graph.py',
  '_image.py',
  '_inputs.py',
  '_job.py',
  '_module.py',
  '_numbers.py',
  '_object.py',
  '_records.py',
  '_reports.py',
  '_spelling.py',
  '_streams.py',
  '_values.py',
  'py.typed',
]
foreach name : package_files
  configure_file(input: name, output: name, copy: true)
endforeach

# Meson knows of the stable ABI from 1.3 on, so it is named by hand.
installs_package = get_option('python').enabled()
python_extension = shared_module(
  '_core.abi3',
  python_sources,
  name_prefix: '',
  dependencies: [cuwright_static_dep, python_headers],
  gnu_symbol_visibility: 'hidden',
  install: installs_package,
  install_tag: 'python-runtime',
  install_dir: python.get_install_dir(pure: false, subdir: 'cuwright'),
)
if installs_package
  python.install_sources(package_files, pure: false, subdir: 'cuwright')
endif
